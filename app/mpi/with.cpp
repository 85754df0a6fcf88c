// A job on MPI. No call blocks but on a request, so the first rank hears of a failure whatever it is waiting for.
#include "../job.hpp"

#include <mpi.h>
#if __has_include(<mpi-ext.h>)
#include <mpi-ext.h>
#endif

#include <algorithm>
#include <iostream>
#include <span>
#include <vector>

namespace sim::app {
namespace {

constexpr std::size_t longest_alarm = std::size_t{1} << 17U;

/// Calls `visit(bytes, count)` for pieces that an int can count.
template <class Visit> void each_piece(void* bytes, std::size_t size, Visit visit) {
    constexpr std::size_t piece = std::size_t{1} << 30U;
    for (std::size_t done = 0; done < size; done += piece)
        visit(static_cast<char*>(bytes) + done, static_cast<int>(std::min(piece, size - done)));
}

// MPI's own handler ends the job where a call fails.
// NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): `wait` takes the requests
class Mpi : public Job {
public:
    Mpi() {
        int provided = 0;
        MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
        MPI_Comm_rank(MPI_COMM_WORLD, &number);
        MPI_Comm_size(MPI_COMM_WORLD, &count);
        MPI_Comm machine = MPI_COMM_NULL;
        MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, number, MPI_INFO_NULL, &machine);
        MPI_Comm_rank(machine, &number_on_machine);
        MPI_Comm_size(machine, &count_on_machine);
        int is_placed = was_placed_by_the_user() ? 1 : 0;
        MPI_Allreduce(MPI_IN_PLACE, &is_placed, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
        cores = share_of_cores(count_on_machine, is_placed != 0, [&](const void* own, void* all, std::size_t size) {
            MPI_Allgather(own, static_cast<int>(size), MPI_BYTE, all, static_cast<int>(size), MPI_BYTE, machine);
        });
        MPI_Comm_free(&machine);
#ifdef MPIX_CUDA_AWARE_SUPPORT
        reaches_gpu_memory = MPIX_Query_cuda_support() == 1;
#endif
        MPI_Comm_dup(MPI_COMM_WORLD, &alarms_);
        if (number == 0)
            MPI_Irecv(alarm_.data(), longest_alarm, MPI_CHAR, MPI_ANY_SOURCE, MPI_ANY_TAG, alarms_, requests_.data());
    }

    void start(const std::vector<Message>& sends, const std::vector<Message>& receives) override {
        for (const Message& message : receives)
            each_piece(message.bytes, message.size, [&](char* bytes, int size) {
                MPI_Irecv(bytes, size, MPI_BYTE, message.peer, 0, MPI_COMM_WORLD, new_request());
            });
        for (const Message& message : sends)
            each_piece(message.bytes, message.size, [&](char* bytes, int size) {
                MPI_Isend(bytes, size, MPI_BYTE, message.peer, 0, MPI_COMM_WORLD, new_request());
            });
    }

    void nudge() noexcept override {
        int is_done = 0;
        for (MPI_Request request : std::span(requests_).subspan(1))
            MPI_Request_get_status(request, &is_done, MPI_STATUS_IGNORE);
    }

    void wait() override {
        for (std::size_t left = requests_.size() - 1; left > 0; --left) {
            int which = 0;
            MPI_Status status{};
            MPI_Waitany(static_cast<int>(requests_.size()), requests_.data(), &which, &status);
            if (which == 0) raise(status);
        }
        requests_.resize(1);
    }

    void gather(const void* own, void* all, std::size_t size) override {
        const auto bytes = static_cast<int>(size);
        MPI_Iallgather(own, bytes, MPI_BYTE, all, bytes, MPI_BYTE, MPI_COMM_WORLD, new_request());
        wait();
    }

    void broadcast(void* bytes, std::size_t size) override {
        each_piece(bytes, size, [&](char* piece, int length) {
            MPI_Ibcast(piece, length, MPI_BYTE, 0, MPI_COMM_WORLD, new_request());
        });
        wait();
    }

    void add_up(std::vector<double>& values) override {
        MPI_Iallreduce(MPI_IN_PLACE, values.data(), static_cast<int>(values.size()), MPI_DOUBLE, MPI_SUM,
                       MPI_COMM_WORLD, new_request());
        wait();
    }

    void look_for_failure() override {
        int has_come = 0;
        MPI_Status status{};
        if (number == 0) MPI_Test(requests_.data(), &has_come, &status);
        if (has_come != 0) raise(status);
    }

    void finish() override {
        MPI_Ibarrier(MPI_COMM_WORLD, new_request());
        wait();
        if (number == 0) MPI_Cancel(requests_.data());
        MPI_Wait(requests_.data(), MPI_STATUS_IGNORE);
        MPI_Finalize();
    }

    void fail(const std::string& message, int status) override {
        if (number == 0) {
            std::cerr << message << '\n';
            MPI_Abort(MPI_COMM_WORLD, status);
        } else {
            MPI_Send(message.data(), static_cast<int>(std::min(message.size(), longest_alarm)), MPI_CHAR, 0, status,
                     alarms_);
            // No answer comes. Waiting in MPI lets earlier messages finish, so the first rank can close the result.
            MPI_Recv(nullptr, 0, MPI_CHAR, 0, 0, alarms_, MPI_STATUS_IGNORE);
        }
        std::_Exit(status);
    }

private:
    MPI_Request* new_request() { return &requests_.emplace_back(); }

    [[noreturn]] void raise(const MPI_Status& status) const {
        int length = 0;
        MPI_Get_count(&status, MPI_CHAR, &length);
        throw FailedElsewhere(alarm_.substr(0, static_cast<std::size_t>(length)), status.MPI_TAG);
    }

    MPI_Comm alarms_ = MPI_COMM_NULL;
    std::string alarm_ = std::string(longest_alarm, 0);
    std::vector<MPI_Request> requests_{MPI_REQUEST_NULL}; ///< the first is for an alarm, whose tag is the exit status
};
// NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker)

} // namespace

std::unique_ptr<Job> start_mpi() { return std::make_unique<Mpi>(); }

} // namespace sim::app
