//! The text that stands for an entity. It is made of its name and its description, and never of a fact.

use linkwise_graph::Labels;

/// Whether a text has a word, and is not just a code such as `Q42` or `/m/02mjmr`.
pub(crate) fn has_words(text: &str) -> bool {
    // One letter is a word only in a script that takes more than a byte for it.
    let is_word = |part: &str| part.len() > 1 && part.chars().all(char::is_alphabetic);
    text.split(|letter: char| !letter.is_alphanumeric()).any(is_word)
}

/// The words of an id, without the start of an IRI.
fn words_of_id(id: &str) -> Option<String> {
    let local = if id.contains("://") { id.trim_end_matches('/').rsplit(['/', '#']).next()? } else { id };
    has_words(local).then(|| local.replace('_', " ").trim().to_owned())
}

/// With `reads_ids`, an id that has words stands in for a missing name.
pub(crate) fn entity_text(labels: &Labels, key: &str, reads_ids: bool) -> Option<String> {
    let id = labels.entity_id(key);
    let name = match labels.entity_name(key) {
        Some(name) if name != id => Some(name.to_owned()),
        Some(_) => words_of_id(id),
        None => words_of_id(id).filter(|_| reads_ids),
    };
    let mut parts: Vec<&str> = name.as_deref().into_iter().chain(labels.entity_description(key)).collect();
    parts.dedup();
    (!parts.is_empty()).then(|| parts.join(", "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_text_is_the_name_and_the_description_and_codes_are_no_names() {
        let mut labels = Labels::default();
        labels.set_entity_name("Q1", "pear");
        labels.set_entity_description("Q1", "a fruit");
        labels.set_entity_name("u670", "u670");
        labels.add_entity_type("Q1", "Fruit");
        let text = |key, reads_ids| entity_text(&labels, key, reads_ids);
        assert_eq!(text("Q1", false).unwrap(), "pear, a fruit");
        assert_eq!(text("http://example.org/things#red_apple", true).unwrap(), "red apple");
        assert_eq!(text("東", true).unwrap(), "東");
        assert_eq!([text("u670", true), text("/m/02mjmr", true), text("red_apple", false)], [None, None, None]);
    }
}
