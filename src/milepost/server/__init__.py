"""HTTP and WebSocket routes, and the one place that wires everything."""
