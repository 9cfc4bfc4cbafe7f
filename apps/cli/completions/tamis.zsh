#compdef tamis
# Completion for zsh. The program gives the candidates; with none, zsh completes a file's name.
_tamis() {
  local -a found
  found=(${(f)"$(${~words[1]} --complete "${(@)words[2,CURRENT]}" 2>/dev/null)"})
  if (( $#found )); then
    found=("${(@)found/$'\t'/:}")
    _describe tamis found
  else
    compset -P '--[^=]#='
    _files
  fi
}
if [[ $funcstack[1] == _tamis ]]; then _tamis "$@"; else compdef _tamis tamis; fi
