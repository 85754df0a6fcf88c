// Lets the runs of one process, such as the members of a sweep, share the output of a flow model. It is opened once,
// and a record that one run has read serves the others too. The caller must hold an `IoLibraryLock` for every call.
#pragma once

#include "core/flow_models/flow_model.hpp"
#include "core/io/file_stamp.hpp"

#include <list>

namespace sim {

class SharedFlow : public FlowModel {
public:
    /// Returns the flow that another run has open for the same files and keys, unless the files have changed since.
    /// Otherwise it opens them, and returns null if no reader knows them.
    static std::shared_ptr<SharedFlow> open(const std::vector<std::filesystem::path>& paths,
                                            const ModelFiles::Keys& keys);

    SharedFlow(std::shared_ptr<const ModelFiles> of, std::unique_ptr<FlowModel> model);

    const std::shared_ptr<const ModelFiles> files;
    /// The memory for the records that were last read. A flow that has only one run keeps none.
    std::size_t most_bytes = 0;

    Block read(Quantity quantity, std::size_t record, const Box& box) override;
    Block mask(const Box& box) override;
    bool has(Quantity quantity) const override { return model_->has(quantity); }
    Block package_flow(std::size_t package, bool taken, std::size_t record, const Box& box) override;
    Variable variable(const std::string& called) override;

private:
    using Kept = std::list<std::pair<std::string, Block>>;

    /// Returns the block that is kept for some quantity in a record and a box, or else what `reader` gives.
    Block remembered(std::string_view what, std::size_t record, const Box& box, const std::function<Block()>& reader);

    std::unique_ptr<FlowModel> model_;
    std::vector<FileStamp> stamps_;
    std::map<std::string, Variable> variables_;
    Kept kept_; ///< the most recently used comes first
    std::map<std::string, Kept::iterator> places_;
    std::size_t bytes_ = 0;
};

} // namespace sim
