// Writes settings into the text of a config. TOML has several ways to spell a table, so each likely edit is tried, and
// the first is kept after which the text means what the setting says.
#include "core/base/text.hpp"
#include "core/config/document.hpp"

#include <fmt/format.h>
#include <sim/fit.hpp>

#include <algorithm>

namespace sim {
namespace {

namespace fs = std::filesystem;

Document document_of(const std::string& text, std::vector<Setting> settings = {}) {
    return Document(Options{.config = unnamed_config, .settings = std::move(settings), .text = text});
}

/// Returns texts that may have the value that a document has for a key.
std::vector<std::string> edits_of(const std::string& text, const Document& wanted, const std::string& key) {
    const Document present = document_of(text);
    std::vector<std::string> edits;
    const std::string value = wanted.entry(key).as_toml(),
                      ending = text.find("\r\n") == std::string::npos ? "\n" : "\r\n";
    for (std::size_t cut = key.size(); cut != std::string::npos && cut > 0; cut = key.find_last_of(".[", cut - 1)) {
        const std::string head = key.substr(0, cut), rest = cut < key.size() ? key.substr(cut + 1) : "";
        const std::string line = fmt::format("{} = {}{}", rest, value, ending);
        const Entry entry = present.entry(head);
        if (!entry) {
            if (!rest.empty()) edits.push_back(fmt::format("{0}{1}{1}[{2}]{1}{3}", trimmed(text), ending, head, line));
            continue;
        }
        const auto [begin, end] = entry.bytes();
        if (const std::size_t next_line = text.find('\n', end); !rest.empty() && next_line != std::string::npos)
            edits.push_back(std::string(text).insert(next_line + 1, line));
        edits.push_back(std::string(text).replace(begin, end - begin, wanted.entry(head).as_toml()));
    }
    edits.push_back(fmt::format("{} = {}{}{}", key, value, ending, text));
    return edits;
}

std::string with_setting(const std::string& text, const Setting& setting) {
    const Document wanted = document_of(text, {setting});
    for (const std::string& edit : edits_of(text, wanted, std::string(trimmed(setting.key)))) {
        try {
            if (document_of(edit).root().as_toml() == wanted.root().as_toml()) return edit;
        } catch (const InputError&) { // NOLINT(bugprone-empty-catch): the table is spelt in another way
        }
    }
    return wanted.effective_text();
}

/// Adds a setting for each relative path of an input, which makes that absolute.
// NOLINTNEXTLINE(misc-no-recursion): the TOML library limits the depth
void anchor_paths(const Entry& entry, bool is_a_path, const fs::path& folder, std::vector<Setting>& settings) {
    constexpr std::string_view keys[] = {"file", "plugins", "mechanism", "coastline"};
    if (entry.is_text() && is_a_path && !entry.text().empty() && fs::path(entry.text()).is_relative())
        settings.push_back({entry.origin().key, fs::weakly_canonical(folder / entry.text()).string(), true});
    for (const Entry& item : entry.is_list() ? entry.items() : std::vector<Entry>())
        anchor_paths(item, is_a_path, folder, settings);
    for (const Entry& member : entry.is_table() ? entry.members() : std::vector<Entry>())
        if (member.origin().key != "output" && member.origin().key != "parameters")
            anchor_paths(member, std::ranges::count(keys, member.name()) > 0, folder, settings);
}

} // namespace

std::string edited_config(const Options& options, const fs::path& folder) {
    const Document whole(options);
    std::vector<Setting> settings = options.settings;
    if (!options.plugins.empty()) settings.push_back({"run.plugins", whole.entry("run.plugins").as_toml()});
    const fs::path from = fs::absolute(options.config).parent_path();
    if (std::error_code ignored; !fs::equivalent(from, folder, ignored))
        anchor_paths(whole.root(), false, from, settings);
    std::string text = whole.source_text();
    for (const Setting& setting : settings) text = with_setting(text, setting);
    return text;
}

} // namespace sim
