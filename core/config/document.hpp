// The config as a tree of entries that know where they stand. Only document.cpp sees the TOML library.
#pragma once

#include "core/base/origin.hpp"

#include <sim/options.hpp>

#include <initializer_list>
#include <optional>
#include <span>
#include <vector>

namespace sim {

/// A value of the config, or the absence of one. Asking for the wrong type throws InputError.
class Entry {
public:
    using Words = std::initializer_list<std::string_view>;

    explicit operator bool() const { return node_ != nullptr; }
    /// That of the value or, where it is absent, of the table that lacks it.
    const Origin& origin() const { return origin_; }
    const Origin& name_origin() const { return name_origin_; }
    const std::string& name() const { return name_; }

    Entry operator[](std::string_view name) const;
    Entry required(std::string_view name) const;
    /// Returns this table, with the keys that it lacks taken from another.
    Entry with_defaults(const Entry& defaults) const;
    /// The one of some alternatives that is given. It is absent where none is, unless `needed`.
    Entry one_of(Words names, bool needed) const;
    /// A table's entries, in the order of the file.
    std::vector<Entry> members() const;
    std::vector<Entry> items() const;
    /// Of a list, or of one text that stands for a list.
    std::vector<Entry> texts() const { return is_text() ? std::vector{*this} : items(); }
    /// Refuses the keys that `table` of keys.cpp lacks, other than those in `also`.
    void check_keys(std::string_view table, std::span<const std::string> also = {}) const;

    bool is_table() const;
    bool is_list() const;
    bool is_text() const;
    bool is_truth() const;
    bool is_word(std::string_view word) const;
    std::optional<double> as_number() const;
    /// A TOML date or date-time, as ISO 8601.
    std::optional<std::string> as_date() const;

    /// Returns the value in TOML, on one line unless it is a long list.
    std::string as_toml() const;
    /// Returns where the value begins and ends in the text of the config, or where the header of a table does.
    std::pair<std::size_t, std::size_t> bytes() const;

    std::string text() const;
    std::string text_or(std::string_view fallback) const { return *this ? text() : std::string(fallback); }
    bool truth() const;
    long long integer(long long least, long long most) const;
    /// Which of `words` it is, in any letter case; 0 where it is absent.
    int choice(std::span<const std::string_view> words) const;
    int choice(Words words) const { return choice(std::span(words)); }

private:
    friend class Document;
    Entry child(const void* node, std::string_view name, std::string key) const;

    const void* node_ = nullptr;
    std::shared_ptr<const SourceFile> file_;
    Origin origin_, name_origin_;
    std::string name_;
    std::shared_ptr<const Entry> defaults_;
};

class Document {
public:
    /// Reads the config and applies the settings on top of it.
    explicit Document(const Options& options);

    const Entry& root() const { return root_; }
    /// Returns the entry of a key such as `sources[0].rate`, which may be absent.
    Entry entry(std::string_view key) const;
    const std::string& source_text() const { return root_.file_->text; }
    /// The config with the settings applied, as TOML.
    std::string effective_text() const;

private:
    std::shared_ptr<void> table_;
    Entry root_;
};

} // namespace sim
