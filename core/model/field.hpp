// A field: data from files or from a host program, which formulas read by name.
#pragma once

#include "core/base/origin.hpp"
#include "core/formula/graph.hpp"
#include "core/grid/regrid.hpp"
#include "core/io/dataset.hpp"

#include <set>

namespace sim {

struct Field {
    std::string name;
    Origin origin;
    std::vector<std::filesystem::path> files;
    bool is_of_the_flow = false; ///< the reader of [flow] brings it onto that model's cells
    bool is_internal = false;    ///< it belongs to the flow or to a region, and has no entry in [fields]
    bool is_of_polygons = false;
    bool host = false;             ///< a host program feeds it
    bool has_first_values = false; ///< the host program gave values with the options
    Conversion conversion;         ///< from the units in which the host feeds it
    Dataset::Request request;
    std::shared_ptr<Dataset> data;
    Dataset::Region region;      ///< the part of the data that the grid needs
    std::vector<double> times;   ///< the simulation time of each record; empty if the field is steady
    std::size_t cycle = 0;       ///< if the field repeats, the number of the file's records in one cycle; else 0
    int uses = 0;                ///< how many formulas read it
    bool at_start_only = false;  ///< only `initial` formulas and the grid read it
    bool is_initial = false;     ///< an `initial` formula reads it
    bool is_settled = false;     ///< a formula that must stay constant reads it
    std::optional<int> on_faces; ///< if its points lie on faces, the axis of those faces
    std::optional<double> missing;
    bool is_an_emission = false; ///< gaps in an emission are never filled from neighbours
    double beyond = 0;
    /// Each record holds until the next, with no interpolation in time.
    bool stepwise = false;
    std::array<std::optional<AxisWeights>, 3> interpolation; ///< for each axis of the grid; indexes `region`
    /// Inputs of the formula graph: the time of the earlier record, and one over the time from it to the later one.
    formula::Id earlier_time = -1, per_span = -1;

    /// This rank's contributions to the hashes of the records that have been read so far. See fingerprints.hpp.
    mutable std::map<std::size_t, std::uint64_t> record_hashes;

    /// Converts an index into `times` to the index of a record in the file.
    std::size_t stored_record(std::size_t record) const { return cycle > 0 ? record % cycle : record; }
    bool is_read_once() const { return is_settled || at_start_only; }
    /// Whether a formula reads it, and it has no values until the host program feeds it.
    bool awaits_host() const { return host && !has_first_values && uses > 0; }
    Box box_of_host(const Domain& domain) const;
    /// Returns how many records begin at or before a time.
    std::size_t records_by(double time) const;
    /// Reads a part of the file's record `stored`. `part` is relative to the start of `region`.
    std::vector<double> read(std::size_t stored, Dataset::Region part) const;
    /// Returns the names of the files, for a message.
    std::string files_text() const;
};

/// Runs `work`, and reports what is wrong with the field's file at the field's place in the config.
void with_file_of(const Field& field, const std::function<void()>& work);

/// Returns the numbers of the fields that a formula reads.
std::set<int> fields_in(const formula::Graph& graph, formula::Id root);

} // namespace sim
