fn main() -> std::process::ExitCode {
    thresher::commands::main()
}
