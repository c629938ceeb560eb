fn main() -> std::process::ExitCode {
    // `config-cli` builds on `cli`, so what it knows of MCP clients reaches the console from here.
    ymem_cli::main(ymem_config_cli::snippets)
}
