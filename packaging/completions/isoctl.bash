# shellcheck shell=bash
# bash completion for isoctl. `isoctl __complete` says what fits.

_isoctl() {
	local words=() answer word previous='' typed=$2

	# bash splits words at = and :, which to isoctl are characters like any other.
	[[ ${COMP_WORDS[COMP_CWORD]} != [=:] ]] || typed=${COMP_WORDS[COMP_CWORD]}
	for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}" "$typed"; do
		if [[ ${#words[@]} -gt 0 && ($word == [=:] || $previous == [=:]) ]]; then
			words[-1]+=$word
		else
			words+=("$word")
		fi
		previous=$word
	done

	mapfile -t answer < <("${1/#\~\//$HOME/}" __complete "${words[@]}" 2>/dev/null)
	COMPREPLY=()
	case ${answer[0]-} in
	files) compopt -o default ;;
	directories) compopt -o dirnames ;;
	programs) mapfile -t COMPREPLY < <(compgen -c -- "$2") ;;
	words)
		for word in "${answer[@]:1}"; do
			COMPREPLY+=("${word%%$'\t'*}")
		done
		;;
	esac
}

complete -F _isoctl isoctl
