import * as authored from '../expressions/known-functions.js';

const { setOf } = authored;
const including = (known: Iterable<string>, names: string): ReadonlySet<string> => new Set([...known, ...setOf(names)]);

export const AGGREGATES = including(
  authored.AGGREGATES,
  `json_agg json_object_agg jsonb_object_agg bit_and bit_or bit_xor range_agg stddev stddev_pop stddev_samp variance var_pop var_samp corr
  covar_pop covar_samp regr_slope regr_intercept regr_r2 regr_count regr_avgx regr_avgy regr_sxx regr_sxy regr_syy
  percentile_cont percentile_disc mode`,
);

export const WINDOW_FUNCTIONS = setOf(
  'row_number rank dense_rank percent_rank cume_dist ntile lag lead first_value last_value nth_value',
);

export const SET_FUNCTIONS = including(
  authored.SET_FUNCTIONS,
  `json_array_elements json_array_elements_text json_object_keys json_each json_each_text jsonb_each jsonb_each_text
  json_to_recordset jsonb_to_recordset generate_subscripts regexp_matches regexp_split_to_table string_to_table
  jsonb_path_query`,
);

export const VOLATILE = setOf('random clock_timestamp gen_random_uuid');

/** They take a whole row, and give none back. */
export const ROW_FUNCTIONS =
  setOf(`count row_to_json to_json to_jsonb json_agg jsonb_agg json_object_agg jsonb_object_agg
  json_build_object jsonb_build_object json_build_array jsonb_build_array`);

/** Their result can be several times as large as an argument, so that nesting or recursion could fill the memory. */
export const GROWING = setOf(`concat concat_ws format replace regexp_replace overlay repeat lpad rpad translate to_char
  quote_literal quote_nullable quote_ident normalize string_to_array regexp_split_to_array regexp_match array_to_string
  array_append array_prepend array_cat array_positions to_json to_jsonb
  row_to_json array_to_json json_object jsonb_object json_build_object json_build_array
  jsonb_build_object jsonb_build_array jsonb_set jsonb_insert jsonb_pretty jsonb_path_query_array similar_to_escape like_escape`);

/** The aggregates whose result grows with the rows. */
export const COLLECTING = setOf('string_agg array_agg json_agg jsonb_agg json_object_agg jsonb_object_agg range_agg');

type Sizes = Readonly<Record<number, 'count' | 'text'>>;

/** By function, the arguments that say how large its result is: a count, or a text that it may repeat. */
export const SIZE_ARGUMENTS: ReadonlyMap<string, Sizes> = new Map<string, Sizes>([
  ['repeat', { 0: 'text', 1: 'count' }],
  ['lpad', { 1: 'count' }],
  ['rpad', { 1: 'count' }],
  ['replace', { 2: 'text' }],
  ['regexp_replace', { 2: 'text' }],
  ['array_to_string', { 1: 'text', 2: 'text' }],
]);

/** No values of the right types make them fail, unless `length` is given an encoding. */
export const INFALLIBLE = setOf(`lower upper initcap btrim ltrim rtrim left right length char_length character_length
  octet_length strpos position reverse md5 now isfinite cardinality num_nulls num_nonnulls count min max bool_and bool_or every`);

/** They give no float and no JSON unless they are given one. `abs('1')` is a float. */
export const ORDINARY = including(
  INFALLIBLE,
  `sum avg mod extract date date_trunc date_bin make_date make_timestamp make_timestamptz make_interval to_date
  to_timestamp to_char age timezone concat concat_ws substr substring replace split_part lpad rpad like_escape
  generate_series unnest array_agg string_agg string_to_array row_number rank dense_rank lag lead first_value last_value`,
);

/** All that a query can call. None can write, lock, wait, change a setting, or read a catalog or a file. */
export const FUNCTIONS = including(
  [...authored.FUNCTIONS.keys(), ...AGGREGATES, ...WINDOW_FUNCTIONS, ...SET_FUNCTIONS, ...VOLATILE, ...GROWING],
  `bit_length regexp_count regexp_instr regexp_like regexp_substr to_number
  pow cbrt log10 pi degrees radians sin cos tan asin acos atan atan2 gcd lcm scale min_scale trim_scale
  cot sind cosd tand cotd asind acosd atand atan2d sinh cosh tanh pg_size_pretty
  date_bin make_timestamptz transaction_timestamp statement_timestamp overlaps
  array_lower array_upper array_ndims array_dims trim_array
  json_typeof json_array_length json_extract_path json_extract_path_text jsonb_strip_nulls jsonb_path_exists
  json_strip_nulls jsonb_path_match json_to_record jsonb_to_record range_merge
  jsonb_path_query_first daterange tsrange tstzrange numrange int4range int8range isempty lower_inc upper_inc lower_inf
  upper_inf host masklen network family`,
);

/** Functions of other databases, and what does their work here. */
export const EQUIVALENTS: readonly (readonly [names: string, instead: string])[] = [
  ['ifnull isnull nvl', 'coalesce(a, b)'],
  ['if iif', 'case when a then b else c end'],
  ['year quarter month week day hour datepart', 'extract(year from a), with the unit that you need'],
  ['datediff date_diff timestampdiff julianday', 'b::date - a::date for days, or age(b, a)'],
  ['dateadd date_add date_sub', "a + interval '1 day'"],
  ['strftime date_format', "to_char(a, 'YYYY-MM-DD')"],
  ['getdate curdate', 'now() or current_date'],
  ['group_concat listagg', "string_agg(a, ', ')"],
  ['median', 'percentile_cont(0.5) within group (order by a)'],
];
