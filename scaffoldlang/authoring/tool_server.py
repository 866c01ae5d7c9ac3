"""The marking tools as a Model Context Protocol server, on the official SDK."""

from inspect import getdoc
from typing import Any

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError, UnexpectedToolError
from mcp.types import ToolAnnotations

from scaffoldlang.authoring.tools import MarkingTools
from scaffoldlang.core.errors import ScaffoldError, suggest
from scaffoldlang.core.version import __version__


class ToolServer(MCPServer):
    """Serves `tools`. Bad input gives the client our own message."""

    def __init__(self, tools: MarkingTools) -> None:
        instructions = (
            "To find an exact place in a picture or a screenshot, call `mark`, choose a label by looking, "
            "`zoom` in on it if the target is small, and call `locate` for its pixels. "
            f"Files must lie under {tools.folders}."
        )
        super().__init__("scaffoldc", instructions=instructions, version=__version__, log_level="WARNING")
        hints = ToolAnnotations(read_only_hint=True, idempotent_hint=True, open_world_hint=False)
        for tool in (tools.mark, tools.zoom):
            self.add_tool(tool, description=getdoc(tool), annotations=hints, structured_output=False)
        for query in (tools.locate, tools.list_presets):
            self.add_tool(query, description=getdoc(query), annotations=hints)

    async def call_tool(self, name: str, arguments: dict[str, Any], context: Any = None) -> Any:
        # The SDK drops an argument that it does not know, and a misspelt `window` would give a wrong place.
        for tool in await self.list_tools():
            known = tool.input_schema.get("properties", {})
            if tool.name == name and (unknown := [key for key in arguments if key not in known]):
                raise ToolError(
                    f"`{name}` has no argument `{unknown[0][:100]}`; {suggest(unknown[0], known)}"
                )
        try:
            return await super().call_tool(name, arguments, context)
        except UnexpectedToolError as error:
            if isinstance(error.__cause__, ScaffoldError):
                raise ToolError(str(error.__cause__)) from None
            raise
