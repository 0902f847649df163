# One session in one pod. It has not been run on a cluster; see docs/integration.md.
apiVersion: v1
kind: ConfigMap
metadata:
  name: isoview-policy
data:
  policy.json: |
    {
      "version": 1,
      "base": "none",
      "owner": "1000",
      "manifest": "/srv/agent/manifests/${session}.json",
      "skills": { "from": "/skills/*/rootDir", "within": ["/srv/agent/skills"] }
    }
---
apiVersion: v1
kind: Pod
metadata:
  name: writer # also the session's id
spec:
  automountServiceAccountToken: false
  initContainers:
    - name: isoview
      image: isoview # yours: Debian with the isoview package
      restartPolicy: Always # a sidecar, which starts before the agent and stops after it
      securityContext:
        privileged: true # Kubernetes allows Bidirectional propagation to no other container
      env:
        - name: SESSION
          valueFrom: { fieldRef: { fieldPath: metadata.name } }
      command:
        - sh
        - -ec
        # The pod cannot be deleted while these mounts are on the node, and a killed sidecar leaves them there.
        - |
          withdraw() {
            for point in /mnt/data /mnt/info; do
              while findmnt -t fuse.isoview "$point" >/dev/null; do umount --lazy "$point"; done
            done
          }
          withdraw
          trap 'withdraw; isoctl close "$SESSION"' EXIT
          trap 'kill "$!"; exit' TERM
          view=$(isoctl open "$SESSION" -p /mnt/policy/policy.json)
          mount --bind "$view/srv/agent" /mnt/data
          mount --bind "$view/.isoview" /mnt/info
          sleep infinity &
          wait
      startupProbe:
        exec: { command: [cat, /mnt/info/session.json] }
        periodSeconds: 1
        failureThreshold: 30
      volumeMounts:
        - { name: all-sessions, mountPath: /srv/agent, readOnly: true }
        - { name: policy, mountPath: /mnt/policy, readOnly: true }
        - { name: data, mountPath: /mnt/data, mountPropagation: Bidirectional }
        - { name: info, mountPath: /mnt/info, mountPropagation: Bidirectional }
  containers:
    - name: agent
      image: agent # yours
      securityContext:
        runAsUser: 1000 # the policy's owner
        runAsGroup: 1000
        allowPrivilegeEscalation: false
        capabilities: { drop: [ALL] }
      # A sidecar that has restarted has a new view, which only a new container gets.
      livenessProbe:
        exec: { command: [cat, /.isoview/session.json] }
      volumeMounts:
        - { name: data, mountPath: /srv/agent, mountPropagation: HostToContainer }
        - { name: info, mountPath: /.isoview, mountPropagation: HostToContainer }
  volumes:
    - { name: all-sessions, persistentVolumeClaim: { claimName: agent-data } }
    - { name: policy, configMap: { name: isoview-policy } }
    - { name: data, emptyDir: {} }
    - { name: info, emptyDir: {} }
