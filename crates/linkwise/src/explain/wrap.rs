//! Breaks a name into lines that fit a box. The viewer's font is unknown, so widths are those of a wide one.

use linkwise_graph::printable;

/// A character's width, as a share of the font's size.
fn advance(character: char) -> f64 {
    match character {
        'i' | 'j' | 'l' | 'I' | '.' | ',' | ':' | ';' | '\'' | ' ' | '/' => 0.36,
        'f' | 'r' | 't' | '-' | '(' | ')' => 0.44,
        'm' | 'w' | 'M' | 'W' | '@' | '%' | '\u{1100}'.. => 1.05,
        'a'..='z' | '0'..='9' | '_' => 0.64,
        _ => 0.84,
    }
}

pub(super) fn width(text: &str, font_size: f64) -> f64 {
    font_size * text.chars().map(advance).sum::<f64>()
}

/// Lines end after spaces and separators where they can. A name that needs more than `most` keeps its two ends.
pub(super) fn wrap(text: &str, font_size: f64, room: f64, most: usize) -> Vec<String> {
    let (mut lines, mut used) = (vec![String::new()], 0.0);
    for word in printable(text).split_inclusive([' ', '/', '_', '-', '#', ':']) {
        let needed = width(word.trim_end(), font_size);
        if needed <= room && used + needed > room {
            lines.push(String::new());
            used = 0.0;
        }
        for character in word.chars() {
            used += font_size * advance(character);
            if used > room && character != ' ' {
                lines.push(String::new());
                used = font_size * advance(character);
            }
            lines.last_mut().expect("there is a line").push(character);
        }
    }
    if lines.len() > most {
        lines.splice(most / 2..=lines.len() - (most - most / 2), ["…".to_owned()]);
    }
    lines.iter().map(|line| line.trim().to_owned()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_fit_and_lose_nothing() {
        for text in
            ["/award/award_nominee/award_nominations./award/award_nomination", &"W".repeat(40), &"語".repeat(30)]
        {
            let lines = wrap(text, 10.0, 100.0, 9);
            assert!(lines.iter().all(|line| !line.is_empty() && width(line, 10.0) <= 100.0), "{lines:?}");
            assert_eq!(lines.concat(), text);
        }
    }

    #[test]
    fn a_name_that_is_too_long_keeps_its_ends() {
        assert_eq!(wrap("aaa bbb ccc ddd eee ggg hhh", 10.0, 25.0, 5), ["aaa", "bbb", "…", "ggg", "hhh"]);
    }
}
