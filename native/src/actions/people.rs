//! The fakes that belong to a person who lives in one place of one country.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::{Deserialize, Deserializer};

use super::draw::Draw;
use super::fake::{Kind, email};

/// The other kinds take nothing from the value's own draw if there is a person.
pub(super) const HAVE_OWN_PARTS: [Kind; 3] = [Kind::Email, Kind::Phone, Kind::Iban];
const LONGEST_REGION_CODE: usize = 3;
const ITALIAN_ODD_DIGITS: [u32; 10] = [1, 0, 5, 7, 9, 13, 15, 17, 19, 21];

pub(super) static LISTS: LazyLock<Lists> =
    LazyLock::new(|| super::frozen(include_str!("../../../kclone/maskers/fakes/countries.json")));

#[derive(Deserialize)]
pub(super) struct Lists {
    pub text: Vec<String>,
    #[serde(deserialize_with = "by_code")]
    countries: Vec<Country>,
}

fn by_code<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Country>, D::Error> {
    Ok(BTreeMap::<String, Country>::deserialize(deserializer)?.into_values().collect())
}

#[derive(Deserialize)]
struct Country {
    first_names: Vec<String>,
    stems: Vec<String>,
    endings: Vec<String>,
    streets: Vec<String>,
    company_forms: Vec<String>,
    places: Vec<Place>,
    iban: String,
    calling_code: String,
}

#[derive(Deserialize)]
struct Place {
    city: String,
    region: String,
    region_code: String,
    postcode: String,
    phone: String,
}

impl Country {
    /// Its stem and its ending.
    fn surname(&self, draw: &mut Draw) -> [&str; 2] {
        let (stem, ending) = (draw.of(&self.stems), draw.of(&self.endings));
        [stem, stem.chars().last().and_then(|last| ending.strip_prefix(last)).unwrap_or(ending)]
    }
}

/// `person` is the same for all of one person's fakes. Without it, the value's `own` draw serves for both.
pub(super) fn make(
    kind: Kind,
    mut person: Option<Draw>,
    mut own: Draw,
    country: usize,
    text: &str,
    out: &mut String,
) -> Option<()> {
    let (country, draw) = (LISTS.countries.get(country)?, person.as_mut().unwrap_or(&mut own));
    let (first_name, [stem, ending]) = (draw.of(&country.first_names), country.surname(draw));
    let place = draw.of(&country.places);
    match kind {
        Kind::Email => *out = email(first_name, [stem, ending], &mut own),
        Kind::Name => out.extend([first_name, " ", stem, ending]),
        Kind::FirstName => out.push_str(first_name),
        Kind::LastName => out.extend([stem, ending]),
        Kind::Phone => {
            out.extend(["+", &country.calling_code]);
            out.extend(own.filled(&place.phone));
        }
        Kind::Street => {
            let (street, number, name) = (draw.of(&country.streets), 1 + draw.below(199), country.surname(draw));
            for piece in street.split(['{', '}']) {
                match piece {
                    "number" => out.push_str(itoa::Buffer::new().format(number)),
                    "name" => out.extend(name),
                    _ => out.push_str(piece),
                }
            }
        }
        Kind::City => out.push_str(&place.city),
        Kind::Region if text.chars().count() > LONGEST_REGION_CODE => out.push_str(&place.region),
        Kind::Region => out.push_str(&place.region_code),
        Kind::Postcode => out.extend(draw.filled(&place.postcode)),
        Kind::Company => {
            out.extend(country.surname(draw));
            out.extend([" ", draw.of(&country.company_forms).as_str()]);
        }
        Kind::Iban => {
            let (code, account) = (&country.iban, account(&country.iban, &mut own)?);
            *out = format!("{code}{:02}{account}", 98 - remainder(&format!("{account}{code}00")));
        }
        _ => return None,
    }
    Some(())
}

/// Of a division by 97, with each letter read as a number from 10 up.
fn remainder(text: &str) -> u32 {
    values(text).fold(0, |remainder, value| (remainder * if value < 10 { 10 } else { 100 } + value) % 97)
}

fn values(text: &str) -> impl Iterator<Item = u32> {
    text.chars().filter_map(|character| character.to_digit(36))
}

/// Each has a made-up bank code, and the country's own check digits.
fn account(code: &str, own: &mut Draw) -> Option<String> {
    Some(match code {
        "DE" => own.fill("99999999##########"),
        "GB" => own.fill("TEST999999########"),
        "NL" => own.fill("TEST0#########"),
        "BR" => own.fill("99999999###############C1"),
        "ES" => {
            let (branch, account) = (own.fill("9999####"), own.fill("##########"));
            format!("{branch}{}{}{account}", spanish_check(&branch), spanish_check(&account))
        }
        "FR" => {
            let digits = own.fill("99999################");
            format!("{digits}{:02}", 97 - remainder(&digits) * 100 % 97)
        }
        "IT" => {
            let digits = own.fill("99999#################");
            let weighted =
                |(at, digit): (usize, u32)| if at % 2 == 0 { ITALIAN_ODD_DIGITS[digit as usize] } else { digit };
            let total: u32 = values(&digits).enumerate().map(weighted).sum();
            format!("{}{digits}", char::from(b'A' + (total % 26) as u8))
        }
        _ => return None,
    })
}

fn spanish_check(digits: &str) -> u32 {
    let total: u32 = values(&format!("{digits:0>10}")).enumerate().map(|(place, digit)| digit << place).sum();
    match (11 - total % 11) % 11 {
        10 => 1,
        check => check,
    }
}
