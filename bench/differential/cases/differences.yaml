# Under the subject of each row in docs/differences.md: the cases that differ so, with Tenon's outcome.

'A path through a lookup, or a formula, in a filter, a sort or an aggregation':
  queries:
    '{"firm.tier":"gold"}': '"ab"'
    '{"firm":{"tier":"gold"}}': '"ab"'
    '{"twice":20}': '"ae"'
    '{"orderBy":[{"field":"firm.name"}]}': '["dfabce",6,false]'
    '{"orderBy":[{"field":"twice"}]}': '["fcdbae",6,false]'
    '{"aggregations":[{"alias":"v","field":"twice","function":"sum"}]}': '[{"v":39}]'

'A date beside a `datetime`':
  queries:
    '{"at":"2020-04-08"}': '"abc"'
    '{"at":{"$ne":"2020-04-08"}}': '"def"'
    '{"at":{"$gt":"2020-04-08"}}': '"de"'
    '{"at":{"$in":["2020-04-08"]}}': '"abc"'
    '{"at":{"$nin":["2020-04-08"]}}': '"def"'

'A test of a list field':
  queries:
    '{"tags":{"$startsWith":"red"}}': '"ab"'
    '{"tags":{"$exists":true}}': '"abd"'
    '{"tags":"red"}': '"ab"'
    '{"tags":{"$ne":"red"}}': '"cdef"'
    '{"tags":{"$contains":"red"}}': '"ab"'
    '{"tags":{"$notContains":"red"}}': '"cdef"'
    '{"tags":{"$in":["green","dark_red"]}}': '"bd"'
    '{"tags":{"$nin":["red"]}}': '"cdef"'
    '{"tags":{"$null":true}}': '"cef"'
    '["tags","is_empty",true]': '"cef"'
    'tags=red': '["ab",2,false]'

'Sorting or grouping by a list; testing the text of a JSON value':
  queries:
    '{"j":{"$contains":"k"}}': '400'
    '{"orderBy":[{"field":"tags"},{"field":"id"}]}': '400'
    '{"aggregations":[{"alias":"v","function":"count"}],"groupBy":["tags"]}': '400'

'An unknown or malformed part of a query':
  queries:
    '{"d":{"$lt":"{99999999_years_ago}"}}': '400'
    '{"limit":-1}': '400'
    '{"search":{"fuzzy":true,"query":"alpha"}}': '400'
    'top=x': '400'
    'skip=-1': '400'
    '{"expand":{"firm":{"fields":["id"],"object":"firm","where":{"tier":"{nope}"}}},"fields":["id","firm"]}': '400'
    '{"aggregations":[{"alias":"v","field":"name","function":"sum"}]}': '400'
    '{"aggregations":[{"alias":"v","function":"count"}],"groupBy":["stage"],"having":{"nope":1}}': '400'

'Null in `$in`, and other forms that ObjectStack refuses':
  queries:
    '{"name":{"$in":["Alpha",null]}}': '"af"'
    '{"name":{"$nin":["Alpha",null]}}': '"bcde"'
    '{"name":{"$icontains":""}}': '"abcde"'
    '{"j":null}': '"bcdef"'
    '[{"field":"stage","operator":"equals","value":"won"}]': '"bc"'
    '{"note":{"$literal":"{draft}"}}': '"e"'
    '{"orderBy":{"d":"desc"}}': '["decbaf",6,false]'
    '{"orderBy":["-d"]}': '["decbaf",6,false]'
    '{"where":["n","=",10]}': '["ae",2,false]'
    'sort=[{"field":"d","order":"desc"}]': '["decbaf",6,false]'
    'sort=+d': '["fabced",6,false]'
    '{"aggregations":[{"field":"n","function":"sum"}]}': '[{"sum_n":19.5}]'
    '{"aggregations":[{"alias":"v","field":"n","function":"sum"}],"groupBy":["stage"],"limit":2,"orderBy":[{"field":"v","order":"asc"}]}': '[{"stage":"won","v":-0.5},{"stage":"lost","v":0}]'

'An operand that is no value of the field':
  queries:
    '{"name":{"$gt":9}}': '400'
    '{"name":{"$contains":null}}': '400'
    '{"n":"ten"}': '400'
    '{"n":""}': '400'
    '{"n":true}': '400'
    '{"n":{"$contains":"1"}}': '400'
    '{"t":{"$gt":"2020-04-08T10:00:00Z"}}': '400'
    '{"d":{"$gt":""}}': '400'
    '{"at":{"$gte":"1586390400000"}}': '400'
    'n=': '400'
    'n=null': '400'

'An operand in another form: `ok=true`, a number for text or a date':
  queries:
    '{"name":10}': '"e"'
    '{"ok":"true"}': '"ac"'
    '{"d":{"$gt":1586390400000}}': '"cde"'
    'n=10&ok=true': '["a",1,false]'
    'ok=false': '["be",2,false]'
    'filter={"n":10}&ok=true': '["a",1,false]'

'`total` after an offset, or with a limit of 0':
  queries:
    '{"offset":4}': '["ef",6,false]'
    '{"limit":0}': '["",6,true]'

'`select` with a formula, or without an expanded lookup':
  queries:
    '{"fields":["id","twice"],"where":{"id":"a"}}': '[{"id":"a","twice":20}]'
    '{"expand":{"firm":{"fields":["id"],"object":"firm"}},"fields":["id"],"where":{"id":"a"}}': '[{"firm":{"id":"x"},"id":"a"}]'

'`search`, and tokens in `having`, in a query for groups':
  queries:
    '{"aggregations":[{"alias":"v","function":"count"}],"search":"alpha"}': '[{"v":2}]'
    '{"aggregations":[{"alias":"v","field":"d","function":"max"}],"groupBy":["stage"],"having":{"v":{"$lt":"{today}"}}}': '[{"stage":"open","v":"2020-04-08"},{"stage":"won","v":"2020-12-31"},{"stage":null,"v":"2021-01-03"}]'

'Case and accents in a search, a sort or a range':
  queries:
    '{"name":{"$gt":"Z"}}': '""'
    '{"name":{"$icontains":"émile"}}': '"c"'
    '{"search":"émile"}': '["c",1,false]'
    '{"search":"emile"}': '["c",1,false]'

'A sort or a range on a select':
  queries:
    '{"stage":{"$gt":"open"}}': '"bcd"'
    '{"orderBy":[{"field":"stage"},{"field":"id"}]}': '["efabcd",6,false]'

'`is_empty` on blank text':
  queries:
    '["note","is_empty",true]': '"cf"'
    '["note","is_not_empty",true]': '"abde"'

'The `max` of booleans':
  queries:
    '{"aggregations":[{"alias":"v","field":"ok","function":"max"}]}': '[{"v":true}]'

'Blank text in a field of another type':
  values:
    '"email" ""': 'null'
    '"url" ""': 'null'
    '"phone" ""': 'null'
    '"number" ""': 'null'
    '"boolean" ""': 'null'
    '"date" ""': 'null'
    '"datetime" ""': 'null'
    '"time" ""': 'null'
    '{"options":["one","two"],"type":"select"} ""': 'null'
    '{"options":[{"label":"One","value":"one"},{"default":true,"label":"Two","value":"two"}],"type":"select"} ""': '"two"'
    '{"options":["one","two"],"type":"multiselect"} ""': 'null'
    '{"reference":"sys_user","type":"lookup"} ""': 'null'
    '"image" ""': 'null'
    '"password" ""': 'null'

'The length of text':
  values:
    '{"maxLength":3,"minLength":2,"type":"text"} "😀😀"': '"😀😀"'
    '{"maxLength":3,"minLength":2,"type":"text"} "😀"': '400'
  formulas:
    'len(''😀'')': '1'
  rules:
    'regex of a dot {"s":"😀"}': '400'

'A phone number or a URL as people type it':
  values:
    '"url" "example.com"': '"https://example.com"'
    '"phone" "123"': '"123"'
    '"phone" "555-1234 x12"': '"555-1234 x12"'
    '"phone" "-----"': '400'

'Blank text in a unique field':
  rules:
    'unique {"name":"again","s":""}': '{"s":""}'

'A URL that runs a script':
  values:
    '"url" "javascript://x/%0Aalert(1)"': '400'
    '"url" "data:text/html,x"': '400'
  rules:
    'format url {"s":"javascript:alert(1)"}': '400'

'A date with a time other than midnight; a time with a date or an offset':
  values:
    '"date" "2026-04-08T23:30:00-05:00"': '400'
    '"date" "2026-04-08 10:00"': '400'
    '"time" "09:30:00+02:00"': '400'
    '"time" "2026-04-08T10:00:00Z"': '400'

'The limits of a `progress`':
  values:
    '{"max":100,"type":"progress"} 150': '400'

'A value that does not fit its field':
  values:
    '"text" true': '400'
    '"text" ["a"]': '400'
    '"text" {"a":1}': '400'
    '"text" "a\u0000b"': '400'
    '{"required":true,"type":"text"} false': '400'
    '{"type":"text","valueDomain":"iana_time_zone"} "+02:00"': '400'
    '"number" "0x10"': '400'
    '"number" true': '400'
    '"number" [1]': '400'
    '"number" []': '400'
    '{"max":100,"type":"progress"} "abc"': '400'
    '"date" "2026-4-8"': '400'
    '"date" "2026-02-30"': '400'
    '"date" "04/08/2026"': '400'
    '"date" "2026-04"': '400'
    '"datetime" "2026-04-08T24:00:00Z"': '400'
    '"datetime" "2026-02-30T10:00:00Z"': '400'
    '{"options":["one","two"],"type":"select"} ["one"]': '400'
    '"tags" [""]': '400'
    '"tags" [{"a":1}]': '400'
    '{"required":true,"type":"json"} []': '400'
    '"record" {"a":1}': '400'

'A value in another form':
  values:
    '"text" 5': '"5"'
    '{"required":true,"type":"text"} 0': '"0"'
    '"email" " a@example.com "': '"a@example.com"'
    '"phone" 5551234': '"5551234"'
    '"boolean" "false"': 'false'
    '"boolean" "TRUE"': 'true'
    '"time" "09:30:15.5"': '"09:30:15.5"'
    '"time" "09:30Z"': '"09:30:00"'
    '{"options":["one","two"],"type":"multiselect"} ["one","one"]': '["one"]'
    '"tags" [1]': '["1"]'

'An unknown key in an `address`':
  values:
    '"address" {"zip":"1"}': '{"zip":"1"}'

'Arithmetic':
  values:
    '"number" 9007199254740993': '9007199254740993'
  formulas:
    '7 / 2': '3.5'
    '0.1 + 0.2': '0.3'
    'abs(record.nil)': 'null'
    'round(record.nil)': 'null'
  rules:
    'scaled formula {"n":2.01}': '{"f":1.01,"n":2.01}'

'An expression that cannot compile':
  formulas:
    'record.nope': 'not saved'
    'i + 1': 'not saved'
    'round(1.255, 2)': 'not saved'
    'max(1, 2, 3)': 'not saved'
    'coalesce(record.nil, null, 3)': 'not saved'
    'record.s.replace(''A'', ''x'')': 'not saved'
    'record.s.charAt(1)': 'not saved'
    'sqrt(4.0)': 'not saved'
    '1 +': 'not saved'
  rules:
    'bare field {"n":0}': 'not saved'

'Mixed types, dates and `(?i)` in a formula':
  formulas:
    'record.i > 5 ? ''many'' : 0': '"many"'
    'record.s.matches(''(?i)ab'')': 'true'
    'joinNonEmpty([record.s, record.blank, record.nil, ''z''], ''-'')': '"Ab,cé-z"'
    '[1, ''a'']': '[1,"a"]'
    'record.day == date(''2026-01-31'')': 'true'
    'record.at + duration(''1h'')': '"2026-04-08T11:30:00.000Z"'
    'string(addDays(record.day, 1))': '"2026-02-01"'
    'record.at.getMonth()': '3'

'A condition that is no boolean; a `visibleWhen` or a default that fails':
  rules:
    'not a boolean {"n":1}': '400'
    'not a boolean {"n":0}': '400'
    'visibleWhen {"s":"big"}': '400'
    'defaults {}': '400'

'What a rule sees':
  rules:
    'previous on insert {"n":1}': '{"n":1}'
    'previous on insert [{"n":1},{"n":1}]': '{"n":1}'
    'boolean {"ok":1}': '400'
    'boolean {"ok":"true"}': '400'
    'sees a formula {"n":9}': '400'
    'sees a formula [{"n":1},{"n":9}]': '400'
    'user {"s":"OPERATOR_ID"}': '{"s":"OPERATOR_ID"}'

'Clearing a state; a state after a blank':
  rules:
    'states [{"st":"new"},{"st":null}]': '400'
    'states [{},{"st":"done"}]': '400'

'A warning inside a `conditional` rule':
  rules:
    'conditional with a warning {}': '{"n":null}'

'A `format` rule on a list; a `json_schema` rule on blank text':
  rules:
    'regex on a list {"l":["a","b"]}': '{"l":["a","b"]}'
    'schema on text {"s":""}': '{"s":""}'

'A value for a formula':
  rules:
    'scaled formula {"f":9,"n":1}': '{"f":0.5,"n":1}'

'Another `id` in an update''s body':
  rules:
    'unknown field [{"s":"a"},{"id":"other","s":"b"}]': '400'

'A policy for a position that does not exist':
  policies:
    'for a position ["LIST",""]': 'not saved'
'A policy that cannot be enforced':
  policies:
    'st <> ''open''': 'not saved'
    'st IS NULL': 'not saved'
    'st NOT IN (''open'')': 'not saved'
    'n > 1 AND n <= 5': 'not saved'
    'n + 1 > 2': 'not saved'
    'd < today()': 'not saved'
    'name.matches(''^o'')': 'not saved'
    'has(record.st)': 'not saved'
    'who == current_user.nope': 'not saved'
    'who != current_user.nope': 'not saved'
    'who == current_user.nope || n == 1': 'not saved'
    'who in current_user.accessible_org_ids': 'not saved'
    'current_user.email.endsWith(''@example.com'')': 'not saved'
    'nope == 1': 'not saved'
    'nope != 1': 'not saved'

'A write where no policy has a `check`':
  policies:
    'using alone ["POST","",{"st":"done"}]': '403'
    'using alone ["POST","",{}]': '403'
    'using alone ["PATCH","/a",{"st":"done"}]': '403'

'A `check` in `createMany`':
  policies:
    'check of a blank ["POST","/createMany",[{"st":"open"},{"st":"done"}]]': '403'

'Changing a record that a policy hides':
  policies:
    'using alone ["PATCH","/b",{"n":2}]': '404'
    'using alone ["DELETE","/b"]': '404'
    'select alone ["PATCH","/b",{"n":2}]': '404'
    'select alone ["DELETE","/c"]': '404'

'A policy with `IN (...)`, a negative number, a bare boolean, or `in` a list field or `positions`':
  policies:
    'st IN (''open'')': '"a"'
    'st IN (''open'', ''done'')': '"ab"'
    'n > -1': '"abc"'
    'ok': '"a"'
    '!ok': '"bcd"'
    '''red'' in tags': '"a"'
    '''everyone'' in current_user.positions': '"abcd"'

'Null in a policy''s list':
  policies:
    'st in [''open'', null]': '"ad"'

"A hook's fault":
  logic:
    a hook has a fault: '[422,"SCRIPT_FAILED"]'

'A refused write':
  logic:
    a hook writes, and then refuses: '[404]'

'`ctx.input.data` in a body':
  logic:
    a hook reads input.data: '[201,{"data":"object"}]'

"An action's `visible`":
  logic:
    an action is not visible: '[403,"PERMISSION_DENIED"]'

"A finished run's result":
  logic:
    a finished run's status: '[200,"completed"]'

"Resuming another's run":
  logic:
    a screen is answered by someone else: '[404,"RESOURCE_NOT_FOUND"]'

'The `code` of a step whose write was refused':
  logic:
    a failed run is listed: '[200,["failed"],["success","failure"],"VALIDATION_ERROR",false]'
