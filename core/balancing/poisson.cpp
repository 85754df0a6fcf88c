#include "core/balancing/poisson.hpp"

#define EIGEN_DONT_PARALLELIZE // the bits must not depend on the number of threads
#include <Eigen/IterativeLinearSolvers>
#include <Eigen/SparseCholesky>

#include <deque>

namespace sim {

using Matrix = Eigen::SparseMatrix<double, Eigen::RowMajor>;
using Vector = Eigen::VectorXd;

/// Returns the matrix with its weak couplings moved onto the diagonal. In long, thin cells these are the couplings
/// across the short faces. A prolongation that is smoothed along them too would make the coarse matrices dense.
Matrix strong_part_of(const Matrix& matrix) {
    const Vector diagonal = matrix.diagonal();
    Vector dropped = Vector::Zero(matrix.rows());
    Matrix strong = matrix;
    strong.prune([&](Eigen::Index node, Eigen::Index other, double value) {
        const bool is_kept = node == other || -value > 0.04 * std::sqrt(diagonal[node] * diagonal[other]);
        if (!is_kept) dropped[node] += value;
        return is_kept;
    });
    strong.diagonal() += dropped;
    return strong;
}

/// Groups each node with its strongly coupled neighbours. Returns the tentative prolongation, which copies a coarse
/// value to each node of its group.
Matrix aggregates_of(const Matrix& matrix) {
    const auto each_tie = [&](int node, auto visit) {
        for (Matrix::InnerIterator entry(matrix, node); entry; ++entry)
            if (entry.col() != node) visit(static_cast<int>(entry.col()));
    };
    const auto nodes = static_cast<int>(matrix.rows());
    std::vector<int> group(static_cast<std::size_t>(nodes), -1);
    int groups = 0;
    for (int node = 0; node < nodes; ++node) {
        bool is_free = group[node] < 0, is_tied = false;
        each_tie(node, [&](int other) {
            is_free &= group[other] < 0;
            is_tied = true;
        });
        if (!is_free || !is_tied) continue;
        each_tie(node, [&](int other) { group[other] = groups; });
        group[node] = groups++;
    }

    std::vector<Eigen::Triplet<double>> entries; // a node with no strong coupling is left to the smoother
    for (int node = 0; node < nodes; ++node) {
        int own = group[node];
        each_tie(node, [&](int other) { own = own < 0 ? group[other] : own; });
        if (own >= 0) entries.emplace_back(node, own, 1);
    }
    Matrix copies(nodes, groups);
    copies.setFromTriplets(entries.begin(), entries.end());
    return copies;
}

bool have_the_same_pattern(const Matrix& a, const Matrix& b) {
    return a.rows() == b.rows() && std::equal(a.outerIndexPtr(), a.outerIndexPtr() + a.rows() + 1, b.outerIndexPtr()) &&
           std::equal(a.innerIndexPtr(), a.innerIndexPtr() + a.nonZeros(), b.innerIndexPtr());
}

/// One V-cycle with Gauss-Seidel smoothing, with the interface of an Eigen preconditioner.
class Multigrid {
public:
    template <class Input> Multigrid& compute(const Input& input) {
        Matrix matrix = input;
        levels_.clear();
        while (!is_small(matrix)) {
            const Matrix strong = strong_part_of(matrix), copies = aggregates_of(strong);
            if (copies.cols() == 0) break;
            const Vector damping = 2.0 / 3 * matrix.diagonal().cwiseInverse();
            const Matrix prolongation = copies - Matrix(Matrix(damping.asDiagonal() * strong) * copies);
            const Matrix coarse = Matrix(prolongation.transpose()) * (matrix * prolongation);
            levels_.push_back({matrix, prolongation});
            matrix = coarse;
        }
        // The order of elimination depends only on where the entries are, which seldom changes.
        if (!have_the_same_pattern(matrix, factorised_)) coarsest_.analyzePattern(matrix);
        coarsest_.factorize(matrix);
        factorised_ = matrix;
        return *this;
    }

    static Eigen::ComputationInfo info() { return Eigen::Success; }

    Vector solve(const Vector& right_side) const {
        std::vector<Vector> sides{right_side}, guesses;
        for (const auto& [matrix, prolongation] : levels_) {
            guesses.emplace_back(matrix.triangularView<Eigen::Lower>().solve(sides.back()));
            Vector coarse = prolongation.transpose() * (sides.back() - matrix * guesses.back());
            sides.push_back(std::move(coarse));
        }
        Vector x = coarsest_.solve(sides.back());
        for (std::size_t n = levels_.size(); n-- > 0;) {
            const auto& [matrix, prolongation] = levels_[n];
            guesses[n] += prolongation * x;
            x = guesses[n] + matrix.triangularView<Eigen::Upper>().solve(sides[n] - matrix * guesses[n]);
        }
        return x;
    }

private:
    struct Level {
        Matrix matrix, prolongation;
    };

    /// Whether to factorise the matrix. The factors have no fill-in in 1D, a little in 2D and much in 3D.
    static bool is_small(const Matrix& matrix) {
        const Eigen::Index nodes = matrix.rows(), entries = matrix.nonZeros();
        return entries <= 3 * nodes || nodes <= (entries <= 5 * nodes ? 30'000 : 3000);
    }

    std::deque<Level> levels_;
    Matrix factorised_;
    Eigen::SimplicialLDLT<Eigen::SparseMatrix<double>> coarsest_;
};

struct Poisson::Solver {
    Matrix matrix;
    Eigen::ConjugateGradient<Matrix, Eigen::Lower | Eigen::Upper, Multigrid> gradients;
};

Poisson::Poisson(double tolerance) : tolerance_(tolerance) {}
Poisson::~Poisson() = default;

void Poisson::set(System system) {
    if (solver_ && system == system_) return;
    system_ = std::move(system);
    if (!solver_) solver_ = std::make_unique<Solver>();

    std::vector<double> diagonal = system_.ground;
    std::vector<Eigen::Triplet<double>> entries;
    entries.reserve(2 * system_.edges.size() + diagonal.size());
    for (const auto& [from, to, weight] : system_.edges) {
        entries.insert(entries.end(), {{from, to, -weight}, {to, from, -weight}});
        diagonal[from] += weight;
        diagonal[to] += weight;
    }
    const auto nodes = static_cast<int>(diagonal.size());
    for (int node = 0; node < nodes; ++node) entries.emplace_back(node, node, diagonal[node]);
    solver_->matrix.resize(nodes, nodes);
    solver_->matrix.setFromTriplets(entries.begin(), entries.end());
    solver_->gradients.setTolerance(tolerance_).setMaxIterations(500).compute(solver_->matrix);
}

std::vector<double> Poisson::solve(const std::vector<double>& right_side) const {
    const Vector x = solver_->gradients.solve(Eigen::Map<const Vector>(right_side.data(), std::ssize(right_side)));
    return {x.begin(), x.end()};
}

} // namespace sim
