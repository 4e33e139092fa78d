//! An index of patterns by their levels. Finding those that match a topic takes no time for the unrelated ones.

use std::collections::{BTreeMap, HashMap};

use crate::topic_string::{Pattern, Token};

/// Values, each under a pattern and with an id of its own.
#[derive(Debug)]
pub(crate) struct Node<T> {
    literals: HashMap<String, Self>,
    one: Option<Box<Self>>,
    any: Option<Box<Self>>,
    /// The values whose patterns end here.
    values: BTreeMap<u64, T>,
    /// The values whose patterns go on from here with character wildcards.
    by_characters: BTreeMap<u64, T>,
}

impl<T> Default for Node<T> {
    fn default() -> Self {
        Self { literals: HashMap::new(), one: None, any: None, values: BTreeMap::new(), by_characters: BTreeMap::new() }
    }
}

impl<T> Node<T> {
    pub fn insert(&mut self, pattern: &Pattern, id: u64, value: T) {
        let node = pattern.levels.iter().fold(self, |node, level| match level {
            Token::Literal(name) => node.literals.entry(name.clone()).or_default(),
            Token::One => node.one.get_or_insert_default(),
            Token::Any => node.any.get_or_insert_default(),
        });
        if pattern.characters.is_some() { &mut node.by_characters } else { &mut node.values }.insert(id, value);
    }

    pub fn remove(&mut self, pattern: &Pattern, id: u64) {
        self.remove_below(&pattern.levels, id);
    }

    /// Returns whether this node is left empty.
    fn remove_below(&mut self, levels: &[Token<String>], id: u64) -> bool {
        match levels.split_first() {
            None => drop((self.values.remove(&id), self.by_characters.remove(&id))),
            Some((Token::One, rest)) => drop(self.one.take_if(|child| child.remove_below(rest, id))),
            Some((Token::Any, rest)) => drop(self.any.take_if(|child| child.remove_below(rest, id))),
            Some((Token::Literal(name), rest)) => {
                if self.literals.get_mut(name).is_some_and(|child| child.remove_below(rest, id)) {
                    self.literals.remove(name);
                }
            }
        }
        self.is_empty()
    }

    fn is_empty(&self) -> bool {
        let has_children = !self.literals.is_empty() || self.one.is_some() || self.any.is_some();
        !has_children && self.values.is_empty() && self.by_characters.is_empty()
    }

    /// The values whose patterns match a topic, each once. `pattern_of` gives a value's pattern.
    pub fn matching(&self, topic: &str, pattern_of: impl Fn(&T) -> &Pattern) -> Vec<&T> {
        let (mut found, mut reached) = (Vec::new(), Self::with_skipped_wildcards(vec![(self, false)]));
        for level in topic.split('/') {
            let mut next = Vec::new();
            for (node, is_any) in reached {
                found.extend(node.by_characters.values().filter(|value| pattern_of(value).matches(topic)));
                next.extend(node.literals.get(level).into_iter().chain(node.one.as_deref()).map(|it| (it, false)));
                next.extend(is_any.then_some((node, true)));
            }
            reached = Self::with_skipped_wildcards(next);
        }
        found.extend(reached.into_iter().flat_map(|(node, _)| node.values.values()));
        found
    }

    /// Adds the nodes that a `#` leads to by matching no level, and removes repeats. Each is paired with whether it is
    /// a `#`, which may match further levels.
    fn with_skipped_wildcards(mut nodes: Vec<(&Self, bool)>) -> Vec<(&Self, bool)> {
        for at in 0..nodes.len() {
            let skipped = std::iter::successors(nodes[at].0.any.as_deref(), |node| node.any.as_deref());
            nodes.extend(skipped.map(|node| (node, true)));
        }
        nodes.sort_unstable_by_key(|(node, _)| std::ptr::from_ref(*node));
        nodes.dedup_by_key(|(node, _)| std::ptr::from_ref(*node));
        nodes
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Every string of up to four of these levels.
    fn strings(levels: &[&str]) -> Vec<String> {
        let longer = |all: &Vec<String>| {
            Some(all.iter().flat_map(|start| levels.iter().map(move |level| format!("{start}/{level}"))).collect())
        };
        std::iter::successors(Some(levels.iter().map(|&it| it.to_owned()).collect()), longer)
            .take(4)
            .flatten()
            .collect()
    }

    #[test]
    fn the_tree_finds_just_the_patterns_that_match_and_is_left_empty() {
        let by_level = strings(&["a", "", "#", "+"]).into_iter().map(|it| Pattern::of_levels(&it));
        let by_character = strings(&["a", "*", "?"]).into_iter().map(|it| Pattern::of_characters(&it).unwrap());
        let (patterns, mut tree): (Vec<_>, _) = (by_level.chain(by_character).collect(), Node::default());
        for (id, pattern) in (0..).zip(&patterns) {
            tree.insert(pattern, id, (id, pattern.clone()));
        }
        for topic in strings(&["a", "b", "", "#"]) {
            let mut found: Vec<u64> = tree.matching(&topic, |(_, pattern)| pattern).iter().map(|it| it.0).collect();
            found.sort_unstable();
            let expected: Vec<_> = (0..).zip(&patterns).filter(|it| it.1.matches(&topic)).map(|it| it.0).collect();
            assert_eq!(found, expected, "{topic}");
        }
        (0..).zip(&patterns).for_each(|(id, pattern)| tree.remove(pattern, id));
        assert!(tree.is_empty());
    }
}
