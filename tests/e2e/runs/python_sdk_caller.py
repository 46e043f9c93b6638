"""A program on the Python Agent SDK that knows nothing of pty-claude: python python_sdk_caller.py EXECUTABLE"""

import asyncio
import json
import sys

import claude_agent_sdk as sdk


async def main():
    messages = [each async for each in sdk.query(prompt="go", options=sdk.ClaudeAgentOptions(cli_path=sys.argv[1]))]
    results = [[each.result, each.is_error] for each in messages if isinstance(each, sdk.ResultMessage)]
    notices = [each.data for each in messages if isinstance(each, sdk.SystemMessage)]
    actions = [each["action"] for each in notices if each["subtype"] == "pty_claude_intervention"]
    print(json.dumps({"results": results, "actions": actions}))


if __name__ == "__main__":
    asyncio.run(main())
