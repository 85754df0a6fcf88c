// Solves (G + L) x = b, where L is the Laplacian of a weighted graph and the diagonal matrix G ("ground") ties some of
// its nodes to zero.
//
// A small system is factorised. A large one is solved by conjugate gradients, preconditioned by smoothed-aggregation
// multigrid (Vanek, Mandel and Brezina 1996) with that factorisation on the coarsest level. The cost is then
// proportional to the number of nodes.
#pragma once

#include <memory>
#include <vector>

namespace sim {

class Poisson {
public:
    struct Edge {
        int from, to;
        double weight;

        bool operator==(const Edge&) const = default;
    };

    /// Each connected component needs a node with positive `ground`, or the matrix is singular.
    struct System {
        std::vector<Edge> edges;
        std::vector<double> ground; ///< the diagonal of G

        bool operator==(const System&) const = default;
    };

    explicit Poisson(double tolerance = 1e-8);
    ~Poisson();

    /// Prepares the solver for a system. Does nothing if it equals the previous one.
    void set(System system);

    /// Solves until the relative residual is within the tolerance, in at most 500 iterations.
    std::vector<double> solve(const std::vector<double>& right_side) const;

private:
    struct Solver;

    double tolerance_;
    System system_;
    std::unique_ptr<Solver> solver_;
};

} // namespace sim
