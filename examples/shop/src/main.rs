fn main() -> std::process::ExitCode {
    nitrox::run(nitrox::datasets!())
}
