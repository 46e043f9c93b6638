"""The first release of Claude Code that has each ability. `make sweep` measures this and writes the file."""

OLDEST, NEWEST = "2.1.126", "2.1.358"  # of those measured

FIRST = {
    "names_new_sessions": "2.1.128",
    "inherits_mode": "2.1.257",
    "names_ignored_variables": "2.1.242",
    "resumes_by_path": "2.1.139",
    "marks_denials": "2.1.198",
    "records_cost": "2.1.246",
    "flushes_on_hangup": "2.1.246",
    "joins_text_blocks": "2.1.352",
    "offers_forks": "2.1.302",
    "records_requests": "2.1.300",
    "hooks_module": "2.1.288",
    "module_calls_servers": "2.1.326",
    "module_awaits_servers": "2.1.323",
    "tool_can_end_turn": "2.1.326",
    "module_keeps_out_monitors": "2.1.326",
    "module_hides_tools": "2.1.331",
}
