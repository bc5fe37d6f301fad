-- Times as people write them. Every macro takes text, and gives null for what it cannot read.

CREATE OR REPLACE TEMP MACRO clock_pattern() AS
    '(?i)(?:t|[\s,]+(?:at\s+)?)(\d\d?):(\d\d)(?::(\d\d(?:[.,]\d+)?))?\s*(?:([ap])\.?m\.?)?'
    || '\s*(z|utc|gmt|(?:utc|gmt)?[+-]\d\d?(?::?\d\d)?)?\s*$';

CREATE OR REPLACE TEMP MACRO clock_of(text) AS
    regexp_extract(text, clock_pattern(), ['hour', 'minute', 'second', 'half', 'zone']);

CREATE OR REPLACE TEMP MACRO since_midnight(clock) AS CASE
    WHEN clock.hour = '' THEN INTERVAL 0 SECOND
    WHEN clock.hour::INTEGER <= if(clock.half = '', 23, 12) AND clock.minute < '60' AND clock.second < '61'
    THEN to_hours(if(clock.half = '', clock.hour::INTEGER, clock.hour::INTEGER % 12 + if(clock.half ILIKE 'p', 12, 0)))
        + to_minutes(clock.minute::INTEGER)
        + to_microseconds(('0' || replace(clock.second, ',', '.'))::DECIMAL(18, 6).multiply(1000000)::BIGINT)
    WHEN clock.hour = '24' AND clock.minute = '00' AND clock.second IN ('', '00') THEN INTERVAL 24 HOUR END;

-- "Tue, March 5th, 2024 10:00" becomes march-5-2024.
CREATE OR REPLACE TEMP MACRO day_of(text) AS lower(text)
    .regexp_replace(clock_pattern(), '')
    .regexp_replace('^\s*(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*', '')
    .regexp_replace('(\d)(?:st|nd|rd|th)\b(?: of)?', '\1')
    .regexp_replace('^(\d\d?)([a-z]{3})(\d)', '\1-\2-\3')
    .regexp_replace('\bsept\b', 'sep')
    .regexp_replace('[\s,./-]+', '-', 'g')
    .trim('-');

CREATE OR REPLACE TEMP MACRO midnight_of(day, month_first) AS CASE
    WHEN day.regexp_full_match('\d{4}-\w+-\d\d?') THEN try_strptime(day, ['%Y-%m-%d', '%Y-%b-%d', '%Y-%B-%d'])
    WHEN day.regexp_full_match('\d{8}') THEN try_strptime(day, '%Y%m%d')
    WHEN day.regexp_full_match('\d\d?-\d\d?-\d{4}') THEN if(month_first, try_strptime(day, '%m-%d-%Y'), try_strptime(day, '%d-%m-%Y'))
    WHEN day.regexp_full_match('\d\d?-\d\d?-\d\d') THEN if(month_first, try_strptime(day, '%m-%d-%y'), try_strptime(day, '%d-%m-%y'))
    WHEN day.regexp_full_match('\w+-\w+-\d{4}') THEN try_strptime(day, ['%d-%b-%Y', '%d-%B-%Y', '%b-%d-%Y', '%B-%d-%Y'])
    WHEN day.regexp_full_match('\w+-\w+-\d\d') THEN try_strptime(day, ['%d-%b-%y', '%d-%B-%y', '%b-%d-%y', '%B-%d-%y']) END;

-- Excel counts days from 1899; only those of 1954 to 2228 are taken, so that a day of the stay is not mistaken for one.
CREATE OR REPLACE TEMP MACRO is_excel_day(text) AS text.regexp_full_match('([2-9]\d|1[01]\d)\d{3}([.,]\d+)?');
CREATE OR REPLACE TEMP MACRO is_compact(text) AS text.regexp_full_match('(19|2[0-2])\d\d[01]\d[0-3]\d[Tt ]?[0-2]\d[0-5]\d([0-5]\d)?');
-- Unix time in seconds, milliseconds or microseconds.
CREATE OR REPLACE TEMP MACRO is_unix(text) AS text.regexp_full_match('\d{9,10}(\.\d+)?|\d{12,13}|\d{15,16}') AND NOT is_compact(text);

-- The time on the writer's clock, whatever its zone.
CREATE OR REPLACE TEMP MACRO time_as_written(text, month_first) AS CASE
    WHEN text LIKE '____-__-__ __:__:__' AND try_cast(text AS TIMESTAMP) IS NOT NULL
        THEN text::TIMESTAMP
    WHEN text LIKE '____-__-__' THEN try_cast(text AS TIMESTAMP)
    WHEN is_excel_day(text)
        THEN TIMESTAMP '1899-12-30' + to_seconds(round(replace(text, ',', '.')::DOUBLE * 86400))
    WHEN is_compact(text) THEN try_strptime(rpad(regexp_replace(text, '\D', ''), 14, '0'), '%Y%m%d%H%M%S')
    WHEN is_unix(text)
        THEN make_timestamp((text::DOUBLE * 1000 ** (2 - (length(split_part(text, '.', 1)) - 9) // 3))::BIGINT)
    ELSE list_transform([day_of(text)], lambda day: midnight_of(day, month_first))[1]
        + list_transform([clock_of(text)], lambda clock: since_midnight(clock))[1] END;

CREATE OR REPLACE TEMP MACRO is_date_only(text) AS
    NOT contains(text, ':') AND NOT (is_compact(text) OR is_unix(text) OR (is_excel_day(text) AND text.regexp_full_match('.*[.,].*')));

CREATE OR REPLACE TEMP MACRO minutes_of(zone) AS
    if(zone.sign = '-', -1, 1) * (('0' || zone.hours)::INTEGER * 60 + ('0' || zone.minutes)::INTEGER);

-- Minutes ahead of UTC, or null where the text names no zone.
CREATE OR REPLACE TEMP MACRO zone_of(text) AS CASE
    WHEN text LIKE '____-__-__ __:__:__' OR text LIKE '____-__-__' THEN NULL
    WHEN is_unix(text) THEN 0
    WHEN clock_of(text).zone <> ''
        THEN minutes_of(regexp_extract(text, '(?:([+-])(\d\d??):?(\d\d)?)?\s*$', ['sign', 'hours', 'minutes'])) END;

-- The first two numbers of a date such as 01/02/2024, or null for any other.
CREATE OR REPLACE TEMP MACRO day_and_month(text) AS CASE
    WHEN text NOT LIKE '____-__-__%' AND day_of(text).regexp_full_match('\d\d?-\d\d?-\d\d(\d\d)?')
        THEN string_split(day_of(text), '-')[:2]::INTEGER[] END;
