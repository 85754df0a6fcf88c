#include "shell_help.hpp"

#include <CLI/CLI.hpp>
#include <fmt/format.h>
#include <sim/catalogue.hpp>

#include <algorithm>

namespace sim::app {
namespace {

std::vector<const CLI::App*> commands_of(const CLI::App& program) { return program.get_subcommands(nullptr); }

/// Without the validator that CLI11 adds after a colon. Empty for a flag.
std::string value_of(const CLI::Option& option) {
    const std::string type = option.get_type_name();
    return option.get_expected_max() == 0 ? "" : type.substr(0, type.find(':'));
}

std::string roff(std::string_view text) {
    std::string escaped = "\\&";
    for (const char c : text) escaped += c == '\\' ? "\\e" : (c == '-' ? "\\-" : std::string{c});
    return escaped;
}

std::string options_in_roff(const CLI::App& command) {
    std::string text;
    for (const CLI::Option* option : command.get_options()) {
        if (option->get_description().empty() || (option == command.get_help_ptr() && command.get_parent() != nullptr))
            continue;
        const std::string value = option->get_positional() ? "" : value_of(*option);
        text += fmt::format(".TP\n\\fB{}\\fR \\fI{}\\fR\n{}\n", roff(option->get_name()), roff(value),
                            roff(option->get_description()));
    }
    return text;
}

std::string flags_of(const CLI::App& command) {
    std::string words;
    for (const CLI::Option* option : command.get_options())
        if (option->nonpositional()) words += option->get_name() + " ";
    return words;
}

/// Those that --set can name without a name of the user's own.
std::string plain_keys() {
    std::string words;
    for (const TableDescription& table : config_tables())
        for (const KeyDescription& key : table.keys)
            if (!table.name.empty() && std::ranges::none_of(table.name, [](char c) { return c >= 'A' && c <= 'Z'; }) &&
                !table.name.ends_with('s'))
                words += fmt::format("{}.{}= ", table.name, key.name);
    return words;
}

/// A branch of the shell's `case`, or nothing where the value is a file or has no list.
std::string choices_after(const CLI::Option& option) {
    const std::string flag = option.get_name();
    std::string words = value_of(option);
    if (words == "MODULE") {
        words.clear();
        for (const ModuleDescription& module : modules())
            if (flag == "--" + module.kind || (flag == "--test" && module.kind != "graphics"))
                words += module.name + " ";
    } else if (words.starts_with("TABLE.KEY")) {
        return fmt::format("    {}) words='{}'; compopt -o nospace 2>/dev/null ;;\n", flag, plain_keys());
    } else if (words.find('|') == std::string::npos) {
        return "";
    }
    std::ranges::replace(words, '|', ' ');
    return fmt::format("    {}) words='{}' ;;\n", flag, words);
}

} // namespace

std::string man_page(const CLI::App& program) {
    std::string page =
        fmt::format(".TH SIM 1 \"\" \"sim {}\"\n.SH NAME\nsim \\- advection, diffusion and reaction on GPUs and CPUs\n"
                    ".SH SYNOPSIS\n\\fBsim \\-\\-config\\fR \\fIFILE\\fR [\\fIOPTION\\fR]...\n.br\n"
                    "\\fBsim\\fR \\fICOMMAND\\fR [\\fIOPTION\\fR]...\n.SH DESCRIPTION\n{}\n"
                    "A run is one TOML file, and its result one HDF5 file.\n.SH OPTIONS\n{}.SH COMMANDS\n",
                    version(), roff(program.get_description()), options_in_roff(program));
    for (const CLI::App* command : commands_of(program)) {
        std::string name = command->get_name();
        for (const CLI::Option* option : command->get_options())
            if (option->get_positional())
                name += option->get_required() ? " " + option->get_name() : " [" + option->get_name() + "]";
        page += fmt::format(".SS sim {}\n{}.\n{}{}", name, roff(command->get_description()),
                            command->get_footer() == program.get_footer() ? "" : roff(command->get_footer()) + "\n",
                            options_in_roff(*command));
    }
    page += fmt::format(".SH EXIT STATUS\n{}\n.SH CONFIG\n",
                        roff(program.get_footer().substr(program.get_footer().find(':') + 2)));
    for (const TableDescription& table : config_tables()) {
        if (!table.name.empty()) page += fmt::format(".SS {}\n", table.name);
        for (const KeyDescription& key : table.keys)
            page += fmt::format(".TP\n.B {}\n{}\n", key.name, roff(key.meaning));
    }
    return page +
           ".SH ENVIRONMENT\n.TP\n.B SIM_CACHE_DIR\nWhere compiled formulas are kept; default \\fI~/.cache/sim\\fR\n"
           ".TP\n.B SIM_CXX\nTheir compiler for the CPU; default \\fIg++\\fR\n"
           ".SH SEE ALSO\nThe manual in \\fIshare/doc/sim\\fR, and \\fBsim\\-module \\-\\-help\\fR for plug\\-ins.\n";
}

std::string bash_completion(const CLI::App& program) {
    std::string names, flags, values;
    for (const CLI::Option* option : program.get_options()) values += choices_after(*option);
    for (const CLI::App* command : commands_of(program)) {
        names += command->get_name() + " ";
        flags += fmt::format("        {}) words='{}{}' ;;\n", command->get_name(), flags_of(*command),
                             command->get_fallthrough() ? flags_of(program) : "");
        for (const CLI::Option* option : command->get_options()) values += choices_after(*option);
    }
    return fmt::format(R"(# The completion of sim for bash. Where it has no words, the shell offers files.
_sim() {{
    local words= typed=${{COMP_WORDS[COMP_CWORD]}}
    case ${{COMP_WORDS[COMP_CWORD - 1]}} in
{}    *) case $typed in -*) case ${{COMP_WORDS[1]}} in
{}        *) words='{}' ;;
        esac ;; *) [ "$COMP_CWORD" != 1 ] || words='{}' ;; esac ;;
    esac
    COMPREPLY=($(compgen -W "$words" -- "$typed"))
}}
complete -o default -F _sim sim
)",
                       values, flags, flags_of(program), names);
}

} // namespace sim::app
