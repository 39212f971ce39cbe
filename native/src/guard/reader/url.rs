//! Reads an ordinary URL: each parameter of its query, and then the rest as one text.

use percent_encoding::percent_decode;

use super::{At, Reader};
use crate::guard::leaves::{Kind, Role};
use crate::guard::places::{Place, Wire};
use crate::table::{Declined, Done, require};

const MOST_PARAMETERS: usize = 200;

impl Reader<'_> {
    pub(super) fn url(&mut self, place: &Place, at: At, url: &[u8]) -> Done {
        let [treatment, ..] = place.treatments;
        require(treatment.role != Role::Replaced && !place.asks_patterns && url.is_ascii())?;
        require([&b"https://"[..], b"http://", b"/"].iter().any(|start| url.starts_with(start)))?;
        require(!place.asks_texts.iter().any(|text| text.as_bytes() == url))?;
        let (address, fragment) = url.split_at(memchr::memchr(b'#', url).unwrap_or(url.len()));
        let (path, query) = address.split_at(memchr::memchr(b'?', address).map_or(address.len(), |mark| mark + 1));
        require(memchr::memmem::find(query, b"&amp;").is_none())?;
        self.parameters(at.inside(place.embedded.ok_or(Declined)?, 0)?, query)?;
        self.leaves.push(at.position, at.place, treatment, Kind::Text, &[path, fragment].concat());
        Ok(())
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

fn unquoted(written: &[u8]) -> Vec<u8> {
    let spaced: Vec<u8> = written.iter().map(|&byte| if byte == b'+' { b' ' } else { byte }).collect();
    percent_decode(&spaced).collect()
}
