"""The first release of Claude Code that has each ability. `make sweep` measures this and writes the file."""

OLDEST, NEWEST = "2.1.96", "2.1.358"  # of those measured

FIRST = {
    "records_whole_replies": "2.1.116",
    "reports_activity": "2.1.140",
    "records_turn_end": "2.1.140",
    "names_new_sessions": "2.1.240",
    "keeps_up_with_keys": "2.1.240",
    "batch_hook": "2.1.140",
    "quotes_server_arguments": "2.1.240",
    "resumes_by_path": "2.1.240",
    "marks_denials": "2.1.240",
    "records_cost": "2.1.260",
    "flushes_on_hangup": "2.1.358",
    "joins_text_blocks": "2.1.358",
    "rewinds": "2.1.358",
    "records_tools": "2.1.310",
    "hooks_module": "2.1.296",
    "module_calls_servers": "2.1.332",
    "module_awaits_servers": "2.1.332",
    "tool_can_end_turn": "2.1.332",
}
