"""MCP servers as tools. Start from `server.McpServer`; it loads the SDK only when a server starts."""
