# Completion for pty-claude. In ~/.config/fish/config.fish: pty-claude completion fish | source
function __pty_claude
    set -l words (commandline --current-process --cut-at-cursor --tokenize)
    set -l current (commandline --current-token --cut-at-cursor)
    set -l program (string replace --regex -- '^~/' "$HOME/" $words[1])
    set -l lines ($program completion fish -- $words "$current" 2>/dev/null)
    switch "$lines[1]"
        case files
            # A command that has no completions gets files.
            complete --do-complete "__pty_claude_files $current"
        case folders
            complete --do-complete "__pty_claude_files $current" | string match --entire --regex '/$'
        case words
            string join -- \n $lines[2..]
    end
end
complete --command pty-claude --erase
complete --command pty-claude --no-files --arguments '(__pty_claude)'
