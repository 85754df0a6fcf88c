// Streams the input fields to the device. It holds the two records of each field that bracket the present time, as
// textures on the file's own grid.
#pragma once

#include "core/equations/discretisation.hpp"
#include "core/io/io_thread.hpp"
#include "core/model/fingerprints.hpp"
#include "core/runtime/land.hpp"

#include <sim/simulation.hpp>

#include <atomic>
#include <set>

namespace sim {

class ForcingStream {
public:
    /// Loads the records around the start of the run.
    ForcingStream(const Discretisation& equations, Subdomain& subdomain, IoThread& io);
    static std::size_t bytes(const Model& model, const Layout& layout);

    /// The present records of every field, on the device.
    const Forcing* table() const { return static_cast<const Forcing*>(table_.get()); }

    /// Returns a field that a formula reads and that the host program has not fed yet, or null if there is none.
    const Field* unfed_field() const;
    void note_fed(std::size_t field) { streams_[field].is_fed = true; }

    /// Reads the first records of the run, up to a limit on their size, to find missing values in the fluid before any
    /// output is written. Returns the range of each field. Later records are checked as they are loaded.
    std::vector<FieldRange> survey(const Land& land);

    /// Loads the records that bracket a time, and returns whether any changed. At the exact time of a record, that
    /// record is the earlier of the two.
    bool move_to(double time, bool stepwise_only = false);
    /// Returns the value of a time series (a field with no axis in space) in its present record 0 or 1.
    double series_value(int field, int record) const;

    /// Starts to read the records that come next, while the steps run.
    void read_ahead();
    /// Returns the record of a field that is constant in time, or null if no formula reads the field.
    const Store* steady_record(std::size_t field) const {
        return streams_[field].used ? &streams_[field].stores[0].store : nullptr;
    }
    /// Adds a hash of the values of each field that the host program gives only once. A checkpoint of format 1 also has
    /// hashes of the present records of the other fields, so those are added if `earlier` has them.
    void fingerprint(Fingerprints& hashes, const Fingerprints& earlier) const;

    /// Returns a step that resolves the change of some fields between their present records. A field that changes by
    /// its whole magnitude gets 20 steps.
    double step_that_follows(const std::set<int>& fields) const;
    /// Returns the next time at which any field moves on to another record.
    double next_change() const;
    /// Returns the time that reading has taken so far, on any thread.
    double seconds_spent() const { return seconds_spent_; }
    /// Returns the part of that time for which the run has stood still.
    double seconds_waited() const { return seconds_waited_; }

private:
    struct Stream {
        const Field* field = nullptr;
        bool used = false;   ///< a formula reads it
        bool is_fed = false; ///< the host program has given it values during the run
        /// The weights that interpolate the field to the cells that this rank holds.
        std::array<std::optional<AxisWeights>, 3> interpolation;
        /// The part of the field's region that those weights read. On a periodic axis it may run past the end of the
        /// region, and then wraps round to the start.
        Box box{};
        std::array<OwnedStore, 2> stores;
        std::array<std::optional<std::size_t>, 2> held; ///< which record each store has
        std::array<std::uint64_t, 2> hashes{};          ///< the value of `fetched_hash` for each of them
        std::array<std::vector<double>, 2> samples;     ///< a sample of the values of each
        /// The hash of the record in `buffer`: of all of it for a host's field, and of this rank's share for a file.
        std::uint64_t fetched_hash = 0;
        /// Which layers of `box`, along the decomposed axis, belong to that share.
        std::vector<bool> owns;
        double since = -infinity, until = infinity; ///< the times between which the held records apply
        std::vector<bool> checked_gaps;
        Memory buffer;                      ///< a record on its way to the device
        std::optional<std::size_t> fetched; ///< which record that is, once `fetching` is done
        std::shared_future<void> fetching;
    };

    void find_part(Stream& stream) const;
    void find_share(Stream& stream) const;
    std::uint64_t hash_of_share(const Stream& stream, const std::vector<double>& values) const;
    std::vector<double> read_box(const Field& field, std::size_t record, const Box& box) const;
    std::uint64_t hash_together(const Field& field, std::size_t record) const;
    std::vector<double> samples_of(const Stream& stream) const;
    std::vector<double> read(Stream& stream, std::size_t record) const;
    void check_gaps(Stream& stream, const std::vector<double>& values, std::size_t record) const;
    void fetch(Stream& stream, std::size_t record);
    void load(Stream& stream, std::size_t slot, std::size_t record);
    Box record_box(const Field& field) const;

    Subdomain& subdomain_;
    const Model& model_;
    IoThread& io_;
    const Land* land_ = nullptr;
    std::vector<Stream> streams_;
    std::vector<Forcing> fields_;
    Memory table_;
    mutable std::atomic<double> seconds_spent_ = 0;
    double seconds_waited_ = 0;
};

} // namespace sim
