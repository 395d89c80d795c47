// The host's side of the plasticity example, around a simulated launch: draw|check FILE COUNT.
#include <fstream>
#include <string>
#include <vector>

#include "../../../examples/plasticity/header/points.hpp"

int main(int, char **argv) {
    const int count = std::stoi(argv[3]);
    std::vector<Point> points(count);
    char *bytes = reinterpret_cast<char *>(points.data());
    if (argv[1] == std::string("draw")) {
        draw(points.data(), count);
        return !std::ofstream(argv[2]).write(bytes, count * sizeof(Point));
    }
    return !std::ifstream(argv[2]).read(bytes, count * sizeof(Point)) ||
           check(points.data(), count);
}
