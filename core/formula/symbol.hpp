// A node of a graph with the operators of C++, so that code which builds a formula reads like it.
#pragma once

#include "core/formula/graph.hpp"

#include <concepts>

namespace sim::formula {

class Symbol {
public:
    Symbol(Graph& graph, Id id) : graph_(&graph), id_(id) {}

    Id id() const { return id_; }
    bool is(double number) const { return graph_->is(id_, number); }
    bool depends(unsigned on) const { return graph_->depends(id_, on); }
    /// The axes along which it varies.
    unsigned shape() const { return (*graph_)[id_].dependence & on_axes; }

    Symbol at(int axis, Stagger stagger) const { return {*graph_, graph_->at(id_, axis, stagger)}; }
    Symbol shifted(int axis, int halves) const { return {*graph_, graph_->shifted(id_, axis, halves)}; }
    Symbol apply(Op op) const { return {*graph_, graph_->apply(op, id_)}; }
    Symbol apply(Op op, Symbol other) const { return {*graph_, graph_->apply(op, id_, other.id_)}; }
    /// `a` where this is not zero, and else `b`.
    template <class A, class B> Symbol select(A a, B b) const {
        return {*graph_, graph_->select(id_, of(a).id_, of(b).id_)};
    }

    /// A number or a symbol, in this one's graph.
    Symbol of(double number) const { return {*graph_, graph_->constant(number)}; }
    static Symbol of(Symbol term) { return term; }

    /// Returns a formula with a value in place of one of its leaves.
    friend Symbol with_value(Symbol formula, Symbol leaf, Symbol value) {
        return {*formula.graph_, formula.graph_->rebuild(formula.id(), std::mem_fn(&Node::is_leaf),
                                                         [&](Id id) { return id == leaf.id() ? value.id() : id; })};
    }

private:
    Graph* graph_;
    Id id_;
};

template <class A, class B>
concept HasASymbol = std::same_as<A, Symbol> || std::same_as<B, Symbol>;

/// A term that is plainly zero stays so, whatever it is multiplied or divided by. That keeps absent terms absent.
template <class A, class B> Symbol combined(Op op, A a, B b) {
    if constexpr (!std::same_as<A, Symbol>) {
        return combined(op, b.of(a), b);
    } else {
        const Symbol other = a.of(b);
        if ((op == Op::multiply || op == Op::divide) && a.is(0)) return a;
        return op == Op::multiply && other.is(0) ? other : a.apply(op, other);
    }
}

// clang-format off
template <class A, class B> requires HasASymbol<A, B> Symbol operator+(A a, B b) { return combined(Op::add, a, b); }
template <class A, class B> requires HasASymbol<A, B> Symbol operator-(A a, B b) { return combined(Op::subtract, a, b); }
template <class A, class B> requires HasASymbol<A, B> Symbol operator*(A a, B b) { return combined(Op::multiply, a, b); }
template <class A, class B> requires HasASymbol<A, B> Symbol operator/(A a, B b) { return combined(Op::divide, a, b); }
template <class A, class B> requires HasASymbol<A, B> Symbol operator<(A a, B b) { return combined(Op::less, a, b); }
template <class A, class B> requires HasASymbol<A, B> Symbol operator>(A a, B b) { return combined(Op::less, b, a); }

template <class A, class B> requires HasASymbol<A, B> Symbol max(A a, B b) { return combined(Op::max, a, b); }
template <class A, class B> requires HasASymbol<A, B> Symbol power(A a, B b) { return combined(Op::pow, a, b); }
// clang-format on

inline Symbol operator-(Symbol a) { return a.is(0) ? a : a.apply(Op::negate); }

} // namespace sim::formula
