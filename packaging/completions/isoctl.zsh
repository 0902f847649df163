#compdef isoctl
# zsh completion for isoctl. `isoctl __complete` says what fits.

local -a answer candidates
local program=${(Q)words[1]}

answer=("${(@f)$(${program/#\~\//$HOME/} __complete "${(@Q)words[2,CURRENT-1]}" "$PREFIX" 2>/dev/null)}")
compset -P 1 '--*='
case $answer[1] in
files) _files ;;
directories) _files -/ ;;
programs) _command_names -e ;;
words)
	candidates=("${(@)answer[2,-1]%$'\t'}")
	candidates=("${(@)candidates/$'\t'/:}")
	_describe isoctl candidates
	;;
*) return 1 ;;
esac
