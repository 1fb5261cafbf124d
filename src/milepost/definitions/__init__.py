"""The YAML model: typed structs, and checks that give file and line."""
