# Completion for pty-claude. In ~/.bashrc: eval "$(pty-claude completion bash)"
_pty_claude() {
  local kind candidate
  COMPREPLY=()
  {
    read -r kind
    while IFS= read -r candidate; do COMPREPLY+=("$candidate"); done
  } < <("${1/#\~\//$HOME/}" completion bash -- "${COMP_LINE:0:COMP_POINT}" "$2" 2>/dev/null)
  # Bash 3 has no compopt, and offers files wherever we offer nothing.
  case $kind in
    words) compopt +o default 2>/dev/null ;;
    folders) compopt +o default -o dirnames 2>/dev/null ;;
  esac
  return 0
}
complete -o default -F _pty_claude pty-claude
