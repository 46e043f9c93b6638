#compdef pty-claude
# In ~/.zshrc: eval "$(pty-claude completion zsh)". Or save this as _pty-claude in a folder of $fpath.
_pty-claude() {
  local -a lines
  local program=${${(Q)words[1]}/#\~\//$HOME/}
  lines=("${(@f)$($program completion zsh -- "${(@Q)words[1,CURRENT-1]}" "$PREFIX" 2>/dev/null)}")
  case $lines[1] in
    files) compset -P '--[^=]#='; _files ;;
    folders) compset -P '--[^=]#='; _files -/ ;;
    *) compadd -- "${(@)lines[2,-1]}" ;;
  esac
}
if [[ $funcstack[1] == _pty-claude ]]; then
  _pty-claude "$@"
else
  (( $+functions[compdef] )) || { autoload -Uz compinit && compinit }
  compdef _pty-claude pty-claude
fi
