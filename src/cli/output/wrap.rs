//! Fits text to a terminal's width, but never breaks what someone may want to copy.

use unicode_width::UnicodeWidthStr;

/// Whether the word is the rest of a path with a space in it, as `Games/a.toml` is after `/mnt/My`.
fn continues_path(before: &str, word: &str) -> bool {
    let is_in_path = |text: &str| text.contains(['/', '\\']);
    is_in_path(before) && is_in_path(word) && word.starts_with(char::is_alphanumeric)
}

/// The words, of which a command between backticks and a path each count as one.
fn pieces(text: &str) -> Vec<String> {
    let mut pieces: Vec<String> = Vec::new();
    for word in text.split(' ') {
        match pieces.last_mut() {
            Some(last) if last.matches('`').count() % 2 == 1 || continues_path(last, word) => {
                last.push(' ');
                last.push_str(word);
            }
            _ => pieces.push(word.to_owned()),
        }
    }
    pieces
}

/// Each line after the first is indented by `indent`. A piece that is too long gets a line of its own.
pub fn wrapped(text: &str, indent: usize, width: Option<usize>) -> String {
    let Some(width) = width.filter(|width| text.width() > *width) else {
        return text.to_owned();
    };
    let mut lines: Vec<String> = Vec::new();
    for piece in pieces(text) {
        match lines.last_mut() {
            None => lines.push(piece),
            Some(line) if line.width() <= indent || line.width() + 1 + piece.width() <= width => {
                line.push(' ');
                line.push_str(&piece);
            }
            Some(_) => {
                lines.push(" ".repeat(indent.min(width.saturating_sub(piece.width()))) + &piece)
            }
        }
    }
    lines.join("\n")
}

/// Takes out its middle, since the end of a GPU's name may be what tells it from another.
pub fn cut(text: &str, width: usize) -> String {
    const TAIL: usize = 10;
    if text.width() <= width {
        return text.to_owned();
    }
    let mut head: Vec<char> = text.chars().collect();
    let tail = String::from_iter(head.split_off(head.len().saturating_sub(TAIL.min(width / 3))));
    let mut head = String::from_iter(head);
    while !head.is_empty() && head.width() + 1 + tail.width() > width {
        head.pop();
    }
    format!("{head}…{tail}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_or_a_path_is_never_broken() {
        let text = "hint: run `vkpick use intel --pin` and see /mnt/My Games/a.toml now";
        let lines = "hint: run\n  `vkpick use intel --pin`\n  and see\n  /mnt/My Games/a.toml now";
        assert_eq!(wrapped(text, 2, Some(26)), lines);
        assert_eq!(wrapped(text, 2, None), text);
    }

    #[test]
    fn a_cut_name_keeps_its_end_and_counts_wide_characters() {
        assert_eq!(
            cut("NVIDIA GeForce RTX 3060 Laptop GPU (01:00.0)", 30),
            "NVIDIA GeForce RTX … (01:00.0)"
        );
        assert!(cut(&"界".repeat(40), 21).width() <= 21);
    }
}
