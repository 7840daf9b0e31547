//! The hints for command lines that people are likely to guess.

use crate::program_match::as_a_word;

/// Words that are no command, and what to do instead.
const COMMANDS: [(&[&str], &str); 3] = [
    (
        &["undo", "reset", "revert", "clear"],
        "`vkpick use --reset` undoes the choice for all programs, and `vkpick use --reset --all` every choice",
    ),
    (
        &["status", "show", "info"],
        "`vkpick list` shows the GPUs, `vkpick use` your choices, and `vkpick ps` the running programs",
    ),
    (
        &["select", "choose", "pick", "set", "switch"],
        "`vkpick use GPU` saves a choice",
    ),
];

/// The error and the hint for a command line that clap has refused, if it is such a guess.
pub fn explain(words: &[String]) -> Option<(String, String)> {
    let is_flag = |word: &String| word.starts_with('-');
    let words: Vec<&String> = words
        .iter()
        .filter(|word| *word != "--")
        .take_while(|word| !is_flag(word))
        .collect();
    if let [command, gpu, program, ..] = words[..]
        && command == "use"
    {
        let (gpu, program) = (as_a_word(gpu), as_a_word(program));
        return Some((
            format!("`use` takes one GPU, and no program such as {program}"),
            format!(
                "`vkpick run --use {gpu} -- {program}` runs it once, and `vkpick use {gpu} --exe {program}` saves a choice for it"
            ),
        ));
    }
    let command = words.first()?;
    let (_, hint) = COMMANDS
        .iter()
        .find(|(guesses, _)| guesses.contains(&command.as_str()))?;
    Some((
        format!("there is no command `{command}`"),
        (*hint).to_owned(),
    ))
}
