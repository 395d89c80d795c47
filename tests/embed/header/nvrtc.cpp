// Compiles a file with NVRTC, and prints its PTX: OPTION... SOURCE.
#include <nvrtc.h>

#include <iostream>
#include <string>

int main(int argc, char **argv) {
    const std::string source = "#include \"" + std::string(argv[argc - 1]) + "\"\n";
    nvrtcProgram program;
    if (nvrtcCreateProgram(&program, source.c_str(), "main.cu", 0, nullptr, nullptr)) return 1;
    const bool has_failed = nvrtcCompileProgram(program, argc - 2, argv + 1) != NVRTC_SUCCESS;
    const auto text = [&](auto get_size, auto get) {
        size_t size = 1;
        get_size(program, &size);
        std::string result(size - 1, ' ');
        get(program, result.data());
        return result;
    };
    // A warning fails the test too.
    const std::string log = text(nvrtcGetProgramLogSize, nvrtcGetProgramLog);
    std::cerr << log;
    if (has_failed || !log.empty()) return 1;
    std::cout << text(nvrtcGetPTXSize, nvrtcGetPTX);
}
