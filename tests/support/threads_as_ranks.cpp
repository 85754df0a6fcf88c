#include "tests/support/threads_as_ranks.hpp"

#include "core/device/host_array.hpp"
#include "tests/support/run.hpp"

#include <condition_variable>
#include <cstring>
#include <deque>
#include <map>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

namespace sim::test {
namespace {

struct Stopped {};

// Finding out whether memory is a GPU's takes far longer than copying a small message.
void copy_message(void* to, const void* from, std::size_t size) {
    if (size == 0) return;
    if (why_no_gpu().empty())
        copy_rows(to, size, from, size, size, 1);
    else
        std::memcpy(to, from, size);
}

struct Post {
    std::mutex mutex;
    std::deque<std::condition_variable> bells;                          ///< by receiver
    std::map<std::pair<int, int>, std::deque<std::vector<char>>> boxes; ///< by sender and receiver
    std::exception_ptr failure;
};

class ThreadRank : public Ranks {
public:
    ThreadRank(Post& post, int own, int all) : post_(post) {
        number = own;
        count = all;
        cores = 1;
        reaches_gpu_memory = true;
    }

    void start(const std::vector<Message>& sends, const std::vector<Message>& receives) override {
        for (const Message& message : sends) send(message.peer, message.bytes, message.size);
        receives_.insert(receives_.end(), receives.begin(), receives.end());
    }

    void wait() override {
        for (const Message& message : std::exchange(receives_, {})) receive(message.peer, message.bytes, message.size);
    }

    void gather(const void* own, void* all, std::size_t size) override {
        for (int peer = 0; peer < count; ++peer) send(peer, own, size);
        for (int peer = 0; peer < count; ++peer) receive(peer, static_cast<char*>(all) + peer * size, size);
    }

    void broadcast(void* bytes, std::size_t size) override {
        for (int peer = 0; number == 0 && peer < count; ++peer) send(peer, bytes, size);
        receive(0, bytes, size);
    }

    void add_up(std::vector<double>& values) override {
        std::vector<double> all(values.size() * count);
        gather(values.data(), all.data(), values.size() * sizeof(double));
        for (std::size_t n = 0; n < all.size(); ++n)
            values[n % values.size()] = all[n] + (n < values.size() ? 0 : values[n % values.size()]);
    }

private:
    void send(int peer, const void* bytes, std::size_t size) {
        std::vector<char> letter(size);
        copy_message(letter.data(), bytes, size);
        const std::scoped_lock lock(post_.mutex);
        post_.boxes[{number, peer}].push_back(std::move(letter));
        post_.bells[peer].notify_all();
    }

    void receive(int peer, void* bytes, std::size_t size) {
        std::unique_lock lock(post_.mutex);
        std::deque<std::vector<char>>& box = post_.boxes[{peer, number}];
        post_.bells[number].wait(lock, [&] { return !box.empty() || post_.failure; });
        if (box.empty())
            throw Stopped{}; // NOLINT(bugprone-std-exception-baseclass): no handler of the library may take it
        const std::vector<char> letter = std::move(box.front());
        box.pop_front();
        lock.unlock();
        if (letter.size() != size) throw std::logic_error("the ranks are out of step");
        copy_message(bytes, letter.data(), size);
    }

    Post& post_;
    std::vector<Message> receives_;
};

} // namespace

void on_ranks(int count, const std::function<void(Ranks&)>& work) {
    Post post;
    post.bells.resize(static_cast<std::size_t>(count));
    std::vector<std::jthread> threads;
    for (int number = 0; number < count; ++number)
        threads.emplace_back([&, number] {
            try {
                ThreadRank rank(post, number, count);
                work(rank);
            } catch (...) {
                const std::scoped_lock lock(post.mutex);
                if (!post.failure) post.failure = std::current_exception();
                for (std::condition_variable& bell : post.bells) bell.notify_all();
            }
        });
    threads.clear();
    if (post.failure) std::rethrow_exception(post.failure);
}

} // namespace sim::test
