//! fake: realistic values, each decided by the keyed hash of the original.

use std::net::{Ipv4Addr, Ipv6Addr};
use std::sync::LazyLock;

use serde::Deserialize;

use super::draw::Draw;
use super::people::{self, LISTS};
use super::{Keyed, Owner, folded, frozen, in_hex};

const AREA_CODES: [u16; 20] =
    [202, 206, 212, 213, 214, 215, 303, 305, 312, 313, 404, 412, 415, 503, 512, 602, 617, 702, 713, 808];
const COMPANY_FORMS: [&str; 6] = ["Inc", "LLC", "Ltd", "Group", "and Sons", "Partners"];
const EMAIL_DOMAIN: &str = "@example.com";
const SHORT_DOMAIN: &str = "@x.test";

static WORDS: LazyLock<Words> = LazyLock::new(|| frozen(include_str!("../../../kclone/maskers/fakes/words.json")));

#[derive(Deserialize, Clone, Copy, PartialEq)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Kind {
    Email,
    Name,
    FirstName,
    LastName,
    Phone,
    Street,
    City,
    Postcode,
    Company,
    Ip,
    Iban,
    Card,
    Uuid,
    TestCard,
    Region,
    Text,
}

/// In the order of `Kind`.
pub(super) const KIND_NAMES: &str =
    "email name first_name last_name phone street city postcode company ip iban card uuid test_card region text";

#[derive(Deserialize)]
struct Words {
    first_names: Vec<String>,
    last_names: Vec<String>,
    street_suffixes: Vec<String>,
    city_prefixes: Vec<String>,
    city_suffixes: Vec<String>,
}

#[derive(Deserialize)]
pub(crate) struct Fake {
    kind: Kind,
    ignores_case: bool,
    /// The result comes from a person of some country.
    is_personal: bool,
    /// The owner's key decides who that is.
    has_owner: bool,
    longest: Option<usize>,
}

impl Fake {
    pub(super) fn on_text(&self, text: &str, owner: &Owner, out: &mut String) -> Option<()> {
        let (text, keyed) = (folded(text, self.ignores_case)?, &owner.keys.fakes[self.kind as usize]);
        let person = (self.has_owner && !owner.key.is_empty()).then(|| owner.keys.of_person(owner.key));
        let is_persons_alone = self.is_personal && person.is_some() && !people::HAVE_OWN_PARTS.contains(&self.kind);
        let mut drawn = if is_persons_alone { [0; 32] } else { keyed.digest(text.as_bytes()) };
        loop {
            out.clear();
            if self.is_personal {
                people::make(self.kind, person.map(Draw::new), Draw::new(drawn), owner.country, &text, out)?;
            } else if self.kind == Kind::Text {
                words(drawn, keyed, text.chars().count(), out);
            } else {
                *out = self.make(&mut Draw::new(drawn), &text)?;
            }
            if let Some(longest) = self.longest.filter(|&longest| out.chars().count() > longest) {
                *out = self.shortened(out, longest)?;
            }
            if self.has_owner || (*out != text && !(self.ignores_case && out.eq_ignore_ascii_case(&text))) {
                return Some(());
            }
            drawn = keyed.digest(&drawn);
        }
    }

    fn shortened(&self, result: &str, longest: usize) -> Option<String> {
        let cut = |text: &str| text.chars().take(longest).collect::<String>().trim_end_matches([' ', ',']).to_owned();
        match self.kind {
            Kind::Email if longest > SHORT_DOMAIN.len() => short_email(result, longest),
            Kind::Email | Kind::Phone | Kind::Ip | Kind::Iban | Kind::Card | Kind::TestCard | Kind::Uuid => None,
            Kind::Postcode => Some(cut(&result.replace([' ', '-'], ""))),
            _ => Some(cut(result)),
        }
    }

    fn make(&self, draw: &mut Draw, original: &str) -> Option<String> {
        let Words { first_names, last_names, street_suffixes, city_prefixes, city_suffixes } = &*WORDS;
        Some(match self.kind {
            Kind::Email => email(draw.of(first_names).as_str(), [draw.of(last_names).as_str(), ""], draw),
            Kind::Name => format!("{} {}", draw.of(first_names), draw.of(last_names)),
            Kind::FirstName => draw.of(first_names).clone(),
            Kind::LastName => draw.of(last_names).clone(),
            Kind::Phone => format!("+1{}55501{:02}", draw.of(&AREA_CODES), draw.below(100)),
            Kind::Street => format!("{} {} {}", 1 + draw.below(9999), draw.of(last_names), draw.of(street_suffixes)),
            Kind::City => format!("{} {}{}", draw.of(city_prefixes), draw.of(last_names), draw.of(city_suffixes)),
            Kind::Postcode => (10000 + draw.below(90000)).to_string(),
            Kind::Company => format!("{} {}", draw.of(last_names), draw.of(&COMPANY_FORMS)),
            Kind::Ip if original.contains(':') => Ipv6Addr::from(0x2001_0db8 << 96 | draw.bits(96)).to_string(),
            Kind::Ip => Ipv4Addr::from(0xc612_0000 | draw.bits(17) as u32).to_string(),
            Kind::Iban => {
                let account = 9 * 10u128.pow(17) + draw.below(10u128.pow(17));
                format!("DE{:02}{account}", 98 - (account * 1_000_000 + 131_400) % 97) // DE00 counts as 131400
            }
            Kind::Card => {
                let digits = format!("400000{:09}", draw.below(10u128.pow(9)));
                let values = digits.bytes().rev().map(|digit| u32::from(digit - b'0'));
                let doubled = values.zip([2, 1].into_iter().cycle()).map(|(value, factor)| value * factor);
                format!("{digits}{}", doubled.map(|value| value / 10 + value % 10).sum::<u32>() * 9 % 10)
            }
            Kind::Uuid => {
                let version_4 = draw.bits(128) & !(0xc000 << 48 | 0xf000 << 64) | 0x8000 << 48 | 4 << 76;
                let hex = format!("{version_4:032x}");
                [&hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..]].join("-")
            }
            Kind::TestCard => (*draw.of(test_cards(original))).into(),
            Kind::Region | Kind::Text => return None,
        })
    }
}

pub(super) fn email(first_name: &str, [stem, ending]: [&str; 2], draw: &mut Draw) -> String {
    let mut email = String::with_capacity(64);
    email.extend([first_name, ".", stem, ending, "."]);
    email.make_ascii_lowercase();
    email.extend(in_hex((draw.bits(64) as u64).to_be_bytes()));
    email + EMAIL_DOMAIN
}

/// Its 64 bits take 13 characters in base 32. The name gives way first, then the domain, and last those.
fn short_email(email: &str, longest: usize) -> Option<String> {
    let (name, digits) = email.strip_suffix(EMAIL_DOMAIN)?.rsplit_once('.')?;
    let bits = u128::from_str_radix(digits, 16).ok()? << 1;
    let digit = |at: u32| char::from(b"abcdefghijklmnopqrstuvwxyz234567"[(bits >> (5 * at)) as usize % 32]);
    let unique: String = (0..13).rev().map(digit).collect();
    let domain = if longest >= unique.len() + EMAIL_DOMAIN.len() { EMAIL_DOMAIN } else { SHORT_DOMAIN };
    let room = longest.saturating_sub(unique.len() + domain.len() + 1);
    Some(match name.get(..room.min(name.len()))?.trim_end_matches('.') {
        "" => format!("{}{domain}", &unique[..unique.len().min(longest - domain.len())]),
        name => format!("{name}.{unique}{domain}"),
    })
}

/// Of the original's brand.
fn test_cards(original: &str) -> &'static [&'static str] {
    match original.as_bytes() {
        [b'3', b'4' | b'7', ..] => &["378282246310005", "371449635398431", "378734493671000"],
        [b'3', b'0' | b'6' | b'8' | b'9', ..] => &["30569309025904", "38520000023237", "36227206271667"],
        [b'3', b'5', ..] => &["3530111333300000", "3566002020360505"],
        [b'2' | b'5', ..] => &["5555555555554444", "5105105105105100", "5200828282828210", "2223003122003222"],
        [b'6', ..] => &["6011111111111117", "6011000990139424"],
        _ => &["4242424242424242", "4111111111111111", "4012888888881881", "4000056655665556"],
    }
}

/// Each byte of a hash picks a word. The last word is cut where the text must end.
fn words(mut drawn: [u8; 32], keyed: &Keyed, length: usize, text: &mut String) {
    let words = &LISTS.text;
    for at in (0..32).cycle() {
        text.push_str(&words[usize::from(drawn[at]) % words.len()]);
        if text.len() >= length {
            break;
        }
        text.push(if text.len() + 1 == length { '.' } else { ' ' });
        if at == 31 {
            drawn = keyed.digest(&drawn);
        }
    }
    text.truncate(length);
    text[..1].make_ascii_uppercase();
}
