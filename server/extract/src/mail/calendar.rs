//! The invitation in a message (RFC 5545).

use ymem_markdown::Writer;

use super::write_fields;

const FIELDS: [(&str, &str); 7] = [
    ("SUMMARY", "Event"),
    ("STATUS", "Status"),
    ("DTSTART", "Starts"),
    ("DTEND", "Ends"),
    ("LOCATION", "Place"),
    ("ORGANIZER", "Organizer"),
    ("ATTENDEE", "Attendees"),
];

struct Property<'a> {
    name: String,
    parameters: &'a str,
    value: &'a str,
}

pub fn write(calendar: &str, out: &mut Writer) {
    let unfolded = ymem_text::unix_lines(calendar).replace("\n ", "").replace("\n\t", "");
    for event in unfolded.split("BEGIN:VEVENT").skip(1) {
        // An alarm has a description of its own.
        let own = event.split("END:VEVENT").next().and_then(|event| event.split("BEGIN:VALARM").next());
        let properties: Vec<Property<'_>> = own.unwrap_or_default().lines().filter_map(property).collect();
        let values =
            |name: &str| properties.iter().filter(|own| own.name == name).map(shown).collect::<Vec<_>>().join(", ");
        let fields = FIELDS.map(|(name, label)| (label, values(name)));
        write_fields(&fields.each_ref().map(|(label, value)| (*label, value.as_str())), out);
        out.text(&values("DESCRIPTION"));
    }
}

/// Reads `NAME;KEY=value:value`. A parameter may have a colon between quotes.
fn property(line: &str) -> Option<Property<'_>> {
    let (colon, _) = line.match_indices(':').find(|(at, _)| line[..*at].matches('"').count().is_multiple_of(2))?;
    let (name, parameters) = line[..colon].split_once(';').unwrap_or((&line[..colon], ""));
    Some(Property { name: name.to_ascii_uppercase(), parameters, value: &line[colon + 1..] })
}

fn shown(property: &Property<'_>) -> String {
    let parameter =
        |key: &str| property.parameters.split(';').find_map(|own| Some(own.strip_prefix(key)?.trim_matches('"')));
    let value = property.value;
    match property.name.as_str() {
        "DTSTART" | "DTEND" => {
            let time = value.trim_end_matches('Z').parse::<jiff::civil::DateTime>();
            let format = if value.contains('T') { "%F %R" } else { "%F" };
            let zone = if value.ends_with('Z') { Some("UTC") } else { parameter("TZID=") };
            let time = time.map_or(value.to_owned(), |time| time.strftime(format).to_string());
            format!("{time} {}", zone.unwrap_or_default())
        }
        "ORGANIZER" | "ATTENDEE" => {
            let name = parameter("CN=").unwrap_or_default();
            let address = value.split_once(':').map_or(value, |(_scheme, address)| address);
            format!("{name} {address}")
        }
        _ => {
            let unescaped =
                |piece: &str| piece.replace("\\n", "\n").replace("\\N", "\n").replace("\\,", ",").replace("\\;", ";");
            value.split("\\\\").map(unescaped).collect::<Vec<_>>().join("\\")
        }
    }
}
