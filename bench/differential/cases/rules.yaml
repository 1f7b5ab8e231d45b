# A write is a create, or a list of a create and updates. The outcome is the record's fields as they are then read.
- name: script
  fields: {n: number}
  rules: [{type: script, condition: "record.n > 50"}]
  writes: [{n: 50}, {n: 51}, {n: "51"}, {}, {n: null}, [{n: 1}, {n: 60}], [{n: 1}, {name: x}]]
- name: guarded script
  fields: {n: number}
  rules: [{type: script, condition: "record.n != null && record.n > 50"}]
  writes: [{}, {n: 51}]
- name: has
  fields: {s: text}
  rules: [{type: script, condition: "!has(record.s)"}]
  writes: [{}, {s: null}, {s: a}]
- name: not a boolean
  fields: {n: number}
  rules: [{type: script, condition: "record.n"}]
  writes: [{n: 1}, {n: 0}]
- name: bare field
  fields: {n: number}
  rules: [{type: script, condition: "n > 1"}]
  writes: [{n: 0}]
- name: warning
  fields: {n: number}
  rules: [{type: script, condition: "true", severity: warning}, {type: script, condition: "true", active: false}]
  writes: [{n: 1}]
- name: on update
  fields: {n: number}
  rules: [{type: script, condition: "record.n < previous.n", events: [update]}]
  writes: [{n: 1}, [{n: 2}, {n: 1}], [{n: 2}, {n: 3}]]
- name: previous on insert
  fields: {n: number}
  rules: [{type: script, condition: "previous != null && record.n != previous.n"}]
  writes: [{n: 1}, [{n: 1}, {n: 2}], [{n: 1}, {n: 1}]]
- name: boolean
  fields: {ok: boolean, s: text}
  rules: [{type: script, condition: "record.ok == true && isBlank(record.s)"}]
  writes: [{ok: true}, {ok: 1}, {ok: "true"}, [{ok: true, s: a}, {s: ""}]]
- name: sees a default
  fields: {n: {type: number, defaultValue: 9}}
  rules: [{type: script, condition: "record.n == 9"}]
  writes: [{}, {n: 1}]
- name: sees a formula
  fields: {n: number, f: {type: formula, expression: "record.n * 2.0"}}
  rules: [{type: script, condition: "record.f != null && record.f > 10"}]
  writes: [{n: 9}, {n: 1}, [{n: 1}, {n: 9}]]
- name: user
  fields: {s: text}
  rules: [{type: script, condition: "record.s != current_user.id"}]
  writes: [{s: OPERATOR_ID}, {s: other}]
- name: dates
  fields: {a: date, b: date}
  rules: [{type: cross_field, fields: [a, b], condition: "record.b < record.a"}]
  writes: [{a: "2026-01-02", b: "2026-01-01"}, {a: "2026-01-01", b: "2026-01-01"}, {a: "2026-01-01"}, [{a: "2026-01-01", b: "2026-01-05"}, {a: "2026-02-01"}]]
- name: today
  fields: {a: date}
  rules: [{type: script, condition: "record.a < today()"}]
  writes: [{a: "2020-01-01"}, {a: "2999-01-01"}]
- name: conditional
  fields: {k: text, n: number}
  rules:
    - type: conditional
      when: "record.k == 'big'"
      then: {type: script, name: low, message: "No.", condition: "record.n < 10"}
      otherwise: {type: script, name: high, message: "No.", condition: "record.n >= 10"}
  writes: [{k: big, n: 1}, {k: big, n: 10}, {n: 10}, {n: 1}]
- name: conditional that fails
  fields: {n: number}
  rules: [{type: conditional, when: "record.n > 1", then: {type: script, name: never, message: "No.", condition: "false"}}]
  writes: [{}]
- name: conditional with a warning
  fields: {n: number}
  rules: [{type: conditional, when: "true", then: {type: script, name: soft, message: "No.", condition: "true", severity: warning}}]
  writes: [{}]
- {name: regex, fields: {s: text}, rules: [{type: format, field: s, regex: '\d{3}$'}], writes: [{s: a123}, {s: "12"}, {s: ""}, {s: " "}, {s: "123\n"}, {s: "١٢٣"}, {}]}
- {name: regex on a number, fields: {n: number}, rules: [{type: format, field: n, regex: '^\d\d$'}], writes: [{n: 12}, {n: 1}]}
- {name: regex on a list, fields: {l: tags}, rules: [{type: format, field: l, regex: '^[a-z]+$'}], writes: [{l: [a]}, {l: [a, b]}, {l: [A]}]}
- {name: regex of escapes, fields: {s: text}, rules: [{type: format, field: s, regex: '^[\u4e00-\u9fa5]+$'}], writes: [{s: 中}, {s: a}]}
- {name: regex of anything, fields: {s: text}, rules: [{type: format, field: s, regex: '^[^]{1,2000}$'}], writes: [{s: "a\nb"}]}
- {name: regex of spaces, fields: {s: text}, rules: [{type: format, field: s, regex: '^\S+$'}], writes: [{s: "a\u00a0b"}, {s: ab}]}
- {name: regex of a dot, fields: {s: text}, rules: [{type: format, field: s, regex: '^.{2}$'}], writes: [{s: "a\r"}, {s: 😀}]}
- {name: regex that looks ahead, fields: {s: text}, rules: [{type: format, field: s, regex: '^(?=.*\d).{3,}$'}], writes: [{s: ab1}, {s: abc}]}
- {name: regex that refers back, fields: {s: text}, rules: [{type: format, field: s, regex: '^(a)\1$'}], writes: [{s: aa}]}
- {name: broken regex, fields: {s: text}, rules: [{type: format, field: s, regex: "("}], writes: [{s: a}]}
- {name: format email, fields: {s: text}, rules: [{type: format, field: s, format: email}], writes: [{s: a@example.com}, {s: a@b}]}
- {name: format url, fields: {s: text}, rules: [{type: format, field: s, format: url}], writes: [{s: "https://example.com"}, {s: example.com}, {s: "mailto:a@example.com"}, {s: /a}, {s: "javascript:alert(1)"}]}
- {name: format phone, fields: {s: text}, rules: [{type: format, field: s, format: phone}], writes: [{s: "+1 555 123 4567"}, {s: "12345"}, {s: "-------"}]}
- {name: format json, fields: {s: text}, rules: [{type: format, field: s, format: json}], writes: [{s: "{}"}, {s: "5"}, {s: "{"}, {s: NaN}]}
- {name: schema, fields: {j: json}, rules: [{type: json_schema, field: j, schema: {type: object, required: [a], properties: {a: {type: integer}}}}], writes: [{j: {a: 1}}, {j: {a: "1"}}, {j: {}}, {j: '{"a": 1}'}, {j: null}]}
- {name: schema on text, fields: {s: text}, rules: [{type: json_schema, field: s, schema: {required: [a]}}], writes: [{s: junk}, {s: '{"a": 1}'}, {s: "{}"}, {s: ""}]}
- {name: schema of a tuple, fields: {j: json}, rules: [{type: json_schema, field: j, schema: {type: array, items: [{type: string}]}}], writes: [{j: [a, 1]}, {j: [1]}]}
- {name: schema with nullable, fields: {j: json}, rules: [{type: json_schema, field: j, schema: {properties: {a: {type: string, nullable: true}}}}], writes: [{j: {a: null}}, {j: {a: 1}}]}
- {name: schema with formats, fields: {j: json}, rules: [{type: json_schema, field: j, schema: {properties: {m: {type: string, format: email}, d: {type: string, format: date}, u: {type: string, format: uuid}, w: {type: string, format: uri}, t: {type: string, format: date-time}}}}], writes: [{j: {m: junk}}, {j: {d: "2026-02-30"}}, {j: {u: junk}}, {j: {w: junk}}, {j: {t: junk}}, {j: {m: a@example.com}}]}
- name: states
  fields: {st: {type: select, options: [new, open, done, void]}}
  rules: [{type: state_machine, field: st, initialStates: [new, void], transitions: {new: [open], open: [done], done: []}}]
  writes: [{st: open}, {}, [{st: new}, {st: open}], [{st: new}, {st: done}], [{st: new}, {st: new}], [{st: new}, {st: null}], [{}, {st: done}], [{st: void}, {st: done}], [{st: new}, {st: open}, {st: done}, {st: new}]]
- name: required
  fields: {s: {type: text, required: true}}
  writes: [{}, [{s: a}, {s: null}], [{s: a}, {s: ""}], [{s: a}, {name: x}]]
- name: requiredWhen
  fields: {n: number, s: {type: text, requiredWhen: "record.n > 1"}}
  writes: [{n: 2}, {n: 1}, {}, {n: 2, s: " "}, [{n: 1}, {n: 2}], [{n: 2, s: a}, {s: null}]]
- name: readonly
  fields: {s: {type: text, readonly: true, defaultValue: d}}
  writes: [{s: a}, [{}, {s: b}]]
- name: readonlyWhen
  fields: {n: number, s: {type: text, readonlyWhen: "record.n > 1"}}
  writes: [{n: 2, s: a}, [{n: 2, s: a}, {s: b}], [{n: 1, s: a}, {n: 2, s: b}], [{n: 2, s: a}, {n: 1, s: b}], [{s: a}, {s: b}]]
- name: visibleWhen
  fields: {n: number, s: {type: select, options: [{value: big, label: Big, visibleWhen: "record.n > 1"}]}}
  writes: [{n: 2, s: big}, {n: 1, s: big}, {s: big}, [{n: 2, s: big}, {n: 1}]]
- name: defaults
  fields: {n: number, u: {type: user, defaultValue: current_user}, c: {type: number, defaultValue: {dialect: cel, source: "record.n + 1.0"}}, ok: {type: boolean, defaultValue: false}}
  writes: [{n: 1}, {}, [{n: 1}, {ok: null}]]
- name: unique
  fields: {s: {type: text, unique: true}}
  writes: [{s: a}, {s: a, name: again}, {s: A}, {}, {name: again}, {s: ""}, {s: "", name: again}]
- name: scaled formula
  fields: {n: number, f: {type: formula, expression: "record.n / 2.0", scale: 2}}
  writes: [{n: 2.01}, {n: 0.25}, {n: -0.25}, {n: 1, f: 9}]
- name: unknown field
  fields: {s: text}
  writes: [{nope: 1}, [{s: a}, {nope: 1}], [{s: a}, {}], {id: 5, s: a}, [{s: a}, {id: other, s: b}]]
