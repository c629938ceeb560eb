//! Dates such as `03.02.2026` and `2/15/2026`, whose order only their whole column can show.

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Order {
    DayFirst,
    MonthFirst,
}

const MONTHS: u8 = 12;

/// Two numbers and a year.
pub(crate) struct YearLast<'a> {
    numbers: [u8; 2],
    year: &'a str,
    has_points: bool,
    /// What follows, such as a time.
    rest: &'a str,
}

impl<'a> YearLast<'a> {
    pub fn parse(text: &'a str) -> Option<Self> {
        let (date, rest) = text.split_at(text.find(' ').unwrap_or(text.len()));
        let &[first, second, year] = &date.split(['.', '/', '-']).collect::<Vec<_>>()[..] else { return None };
        let is_year = year.len() == 4 && year.bytes().all(|byte| byte.is_ascii_digit());
        let numbers = [first.parse().ok()?, second.parse().ok()?];
        is_year.then(|| Self { numbers, year, has_points: date.contains('.'), rest })
    }

    /// The same with the year first.
    pub fn reordered(&self, order: Order) -> String {
        let [first, second] = self.numbers;
        let (day, month) = if order == Order::DayFirst { (first, second) } else { (second, first) };
        format!("{}-{month:02}-{day:02}{}", self.year, self.rest)
    }
}

/// `None` if the dates fit both orders, or neither. Those who write points put the day first.
pub(crate) fn order_of(dates: &[YearLast<'_>]) -> Option<Order> {
    let may_be_month = |place: usize| dates.iter().all(|date| date.numbers[place] <= MONTHS);
    match (may_be_month(0), may_be_month(1)) {
        (false, true) => Some(Order::DayFirst),
        (true, false) => Some(Order::MonthFirst),
        (true, true) if dates.iter().all(|date| date.has_points) => Some(Order::DayFirst),
        _ => None,
    }
}
