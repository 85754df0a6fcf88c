// A run that a host program steps and changes by itself. <sim/simulation.hpp> says what each call means.
#pragma once

#include "core/simulation/session.hpp"
#include "core/simulation/transfer.hpp"

namespace sim {

class Coupling {
public:
    explicit Coupling(Session& session);
    /// Closes the output, as far as it can.
    ~Coupling();
    Coupling(const Coupling&) = delete;
    Coupling& operator=(const Coupling&) = delete;

    Engine& engine() { return engine_; }
    const Model& model() const { return model_; }
    /// Returns true until a step is taken or the output is opened.
    bool is_fresh() const { return engine_.steps() == 0 && !has_opened_; }
    int species_named(std::string_view name) const;
    const Parameter& parameter_named(std::string_view name) const;

    bool advance_to(double time, const std::function<bool()>& go_on);
    void read(std::string_view species, View into);
    void write(std::string_view species, ConstView values);
    void feed(std::string_view name, ConstView values);
    void set_parameter(std::string_view name, double value);
    void open_output(bool overwrite, std::function<void(const std::string&)> warn);
    void close_output();

private:
    void require_whole_steps() const;
    /// Calls `work`, and closes the output if the disk fails. The I/O thread is idle afterwards, so the host program
    /// may use NetCDF itself.
    void with_output(const std::function<void()>& work);
    void begin_output();

    Session& session_;
    Engine& engine_;
    const Model& model_;
    Transfer transfer_;
    RunOptions output_options_;
    std::unique_ptr<OutputWriter> writer_;
    bool has_opened_ = false, has_begun_ = false;
    std::string failure_; ///< the message of a failed step, which has left the state unusable
};

} // namespace sim
