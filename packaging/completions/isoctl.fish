# fish completion for isoctl. `isoctl __complete` says what fits.

function __isoctl_complete
    set -l words (commandline -opc)
    set -l typed (commandline -ct)
    set -l program (string replace -r '^~/' "$HOME/" -- $words[1])
    set -e words[1]
    command -q $program; or return
    set -l answer (command $program __complete $words "$typed" 2>/dev/null)
    set -l option (string match -r -- '^--[^=]*=' "$typed")
    set -l value (string replace -r -- '^--[^=]*=' '' "$typed")

    set -l candidates
    switch "$answer[1]"
        case files
            set candidates (__fish_complete_path "$value")
        case directories
            set candidates (__fish_complete_directories "$value")
        case programs
            set candidates (complete -C "$value")
        case words
            set candidates $answer[2..]
    end
    string join -- \n "$option"$candidates
end

complete -c isoctl -f -a '(__isoctl_complete)'
