//! Reads the leaves inside one value: the parameters of a URL, the parts under part=, or whatever Python finds.

use percent_encoding::percent_decode;

use super::{At, Reader};
use crate::guard::leaves::{Kind, Role, Treatment, hash};
use crate::guard::places::{INSIDE_A_VALUE, Parts, Place, Wire};
use crate::table::{Declined, Done, require, text};

const MOST_PARAMETERS: usize = 200;

impl Reader<'_> {
    pub(super) fn split(&mut self, place: &Place, at: At, kind: Kind, value: &[u8]) -> Done {
        let count = self.leaves.all.len();
        let is_ordinary = kind == Kind::Text && !place.asks_texts.iter().any(|text| text.as_bytes() == value);
        let is_read = match &place.parts {
            _ if place.has_query => is_ordinary && self.url(place, at, value).is_ok(),
            Some(parts) => is_ordinary && self.parts(parts, at, value).is_ok(),
            None => false,
        };
        if is_read {
            return Ok(());
        }
        self.leaves.truncate(count);
        for (position, role, origin, spot, kind, value) in self.host.split(at.place, kind, value)? {
            let role = [Role::Fixed, Role::Required, Role::Replaced, Role::Name][role];
            let kind = [Kind::Text, Kind::Integer, Kind::Bytes, Kind::Literal][kind];
            self.leaves.push(inside(at, &position), INSIDE_A_VALUE, Treatment { role, origin, spot }, kind, &value);
        }
        Ok(())
    }

    /// They get the positions that Python gives them, since it may read the other of a record and its copy.
    fn parts(&mut self, parts: &Parts, at: At, value: &[u8]) -> Done {
        let (mut rest, mut done) = (vec![], 0);
        for part in parts.regex.parts_in(text(value)?).ok_or(Declined)? {
            let position = inside(at, format!("[{}]", rest.len()).as_bytes());
            rest.push(&value[done..part.start]);
            done = part.end;
            self.leaves.push(position, parts.place, parts.part, Kind::Text, &value[part]);
        }
        if rest.is_empty() {
            self.leaves.push(inside(at, b""), INSIDE_A_VALUE, parts.unmatched.ok_or(Declined)?, Kind::Text, value);
            return Ok(());
        }
        rest.push(&value[done..]);
        self.leaves.push(inside(at, b"[rest]"), INSIDE_A_VALUE, parts.rest, Kind::Text, &rest.join(&b'\n'));
        Ok(())
    }

    /// Each parameter of its query, and then the rest as one text.
    fn url(&mut self, place: &Place, at: At, url: &[u8]) -> Done {
        let [treatment, ..] = place.treatments;
        require((treatment.role != Role::Replaced || place.parts.is_some()) && !place.asks_patterns && url.is_ascii())?;
        require(url.is_empty() || [&b"https://"[..], b"http://", b"/"].iter().any(|start| url.starts_with(start)))?;
        let (address, fragment) = url.split_at(memchr::memchr(b'#', url).unwrap_or(url.len()));
        let (path, query) = address.split_at(memchr::memchr(b'?', address).map_or(address.len(), |mark| mark + 1));
        require(memchr::memmem::find(query, b"&amp;").is_none())?;
        // Python numbers the parameters in another way, so a URL that it has read must never pass for this one's copy.
        self.fixed(at.position, 0, b"url");
        self.parameters(at.inside(place.embedded.ok_or(Declined)?, 0)?, query)?;
        let rest = [path, fragment].concat();
        let Some(parts) = &place.parts else {
            self.leaves.push(inside(at, b""), at.place, treatment, Kind::Text, &rest);
            return Ok(());
        };
        // Python chooses the rule by the whole URL.
        let has_parts = |bytes| parts.regex.parts_in(text(bytes)?).map(|mut all| all.next().is_some()).ok_or(Declined);
        require(has_parts(url)? == has_parts(&rest)?)?;
        self.parts(parts, at, &rest)
    }

    /// They are an object, with a list of values for each name.
    fn parameters(&mut self, at: At, query: &[u8]) -> Done {
        let Wire::Json { object, .. } = self.place(at)?.wire else { return Err(Declined) };
        let place = self.place(at.as_place(object))?;
        let Wire::Object(members) = &place.wire else { return Err(Declined) };
        let mut names = vec![];
        for parameter in query.split(|&byte| byte == b'&').filter(|parameter| !parameter.is_empty()) {
            let mut halves = parameter.splitn(2, |&byte| byte == b'=').map(unquoted);
            let (name, value) = (halves.next().unwrap_or_default(), halves.next().unwrap_or_default());
            require(names.len() < MOST_PARAMETERS && !names.contains(&name))?;
            let list = self.entry(at, members, &name)?;
            let Wire::Json { items, .. } = self.place(list)?.wire else { return Err(Declined) };
            self.value(list.inside(items, 0)?, Kind::Text, &value)?;
            names.push(name);
        }
        Ok(())
    }
}

fn inside(at: At, position: &[u8]) -> u64 {
    hash((at.position, position))
}

fn unquoted(written: &[u8]) -> Vec<u8> {
    let spaced: Vec<u8> = written.iter().map(|&byte| if byte == b'+' { b' ' } else { byte }).collect();
    percent_decode(&spaced).collect()
}
