# A plain member holds every object permission, and these policies.
fields: {name: text, st: text, n: number, m: number, ok: boolean, d: date, who: text, mail: text, tags: tags}
rows:
  - {id: a, name: ok, st: open, n: 1, m: 1, ok: true, d: "2020-01-01", who: MEMBER_ID, mail: member@example.com, tags: [red]}
  - {id: b, name: zzz, st: done, n: 5, m: 2, ok: false, d: "2999-01-01", who: OPERATOR_ID, tags: [blue]}
  - {id: c, name: other, st: Open, n: 9}
  - {id: d}

# The `using` of a select policy. The outcome is the set of visible records.
reads:
  - st == 'open'
  - st = 'open'
  - record.st == 'open'
  - "'open' == st"
  - st != 'open'
  - st <> 'open'
  - "!(st == 'open')"
  - st == null
  - st != null
  - st IS NULL
  - st in ['open', 'done']
  - st IN ('open')
  - st IN ('open', 'done')
  - st NOT IN ('open')
  - "!(st in ['open'])"
  - st in []
  - n > 1 && n <= 5
  - n > 1 AND n <= 5
  - n < 2 || st == 'done'
  - "!(n > 1)"
  - n > -1
  - n == m
  - n != m
  - n > m
  - n + 1 > 2
  - n == '5'
  - ok
  - "!ok"
  - ok == true
  - ok != true
  - "true"
  - "false"
  - 1 == 1
  - 1 = 1
  - d < '2021-01-01'
  - d < today()
  - name.startsWith('o')
  - name.endsWith('z')
  - name.contains('th')
  - name.matches('^o')
  - "'red' in tags"
  - has(record.st)
  - who == current_user.id
  - who = current_user.id
  - who != current_user.id
  - mail == current_user.email
  - who in current_user.org_user_ids
  - who IN (current_user.org_user_ids)
  - st in current_user.positions
  - "'nobody' in current_user.positions"
  - who == current_user.nope
  - who != current_user.nope
  - who == current_user.nope || n == 1
  - who in current_user.accessible_org_ids
  - "!(who in current_user.org_user_ids)"
  - "'everyone' in current_user.positions"
  - current_user.email == 'member@example.com'
  - current_user.email.endsWith('@example.com')
  - "!name.startsWith('o')"
  - name == 5
  - n in [1, 9]
  - st in ['open', null]
  - (n == 1 || n == 5) && !(st == 'done')
  - d == '2020-01-01T00:00:00Z'
  - nope == 1
  - nope != 1
  - owner_id == current_user.id
  - created_by != current_user.id

writes:
  - name: check beside using
    policies: [{operation: insert, check: "name == 'ok'"}, {operation: all, using: "name != 'zzz'"}]
    requests: [[POST, "", {name: ok}], [POST, "", {name: bad}], [POST, "", {name: zzz}]]
  - name: using alone
    policies: [{operation: all, using: "st == 'open'"}]
    requests: [[GET, /b], [POST, "", {st: open}], [POST, "", {st: done}], [POST, "", {}], [PATCH, /a, {n: 2}], [PATCH, /b, {n: 2}], [DELETE, /b], [PATCH, /a, {st: done}]]
  - name: select alone
    policies: [{operation: select, using: "st == 'open'"}]
    requests: [[POST, "", {st: done}], [PATCH, /b, {n: 2}], [PATCH, /a, {st: done}], [DELETE, /c]]
  - name: update with a check
    policies: [{operation: update, using: "n < 6", check: "n < 3"}]
    requests: [[LIST, ""], [PATCH, /a, {n: 2}], [PATCH, /a, {n: 4}], [PATCH, /b, {name: x}], [PATCH, /c, {n: 1}], [POST, "", {n: 9}]]
  - name: delete
    policies: [{operation: delete, using: "st == 'done'"}]
    requests: [[DELETE, /a], [DELETE, /b]]
  - name: two selects
    policies: [{operation: select, using: "n == 1"}, {operation: select, using: "n == 5"}]
    requests: [[LIST, ""]]
  - name: switched off
    policies: [{operation: select, using: "n == 1", enabled: false}]
    requests: [[LIST, ""]]
  - name: for a position
    policies: [{operation: select, using: "n == 1", positions: [nobody]}]
    requests: [[LIST, ""]]
  - name: check of the owner
    policies: [{operation: insert, check: "owner_id == current_user.id"}]
    requests: [[POST, "", {}]]
  - name: check of a blank
    policies: [{operation: insert, check: "st != 'done'"}]
    requests: [[POST, "", {}], [POST, /createMany, [{st: open}, {st: done}]]]
