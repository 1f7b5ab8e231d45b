# Both servers start with `app`. A case is some steps, of which the last is compared: its status, and what its answer
# has at the paths in `shows`. `keep` names values of an answer, which later steps write as <NAME>. A step with `until`
# is repeated until that path has a value, since a record's flows start after the write is answered.

app:
  manifest: {id: com.example.logic, name: Logic, version: 1.0.0, type: app, namespace: lg}
  requires: [automation, triggers, approvals]
  objects:
    - &object
      name: lg_note
      label: Note
      sharingModel: public_read_write
      fields:
        name: {type: text, label: Name}
        amount: {type: number, label: Amount}
        seen: {type: json, label: Seen}
        stamp: {type: text, label: Stamp, readonly: true}
    - {<<: *object, name: lg_hooked}
    - {<<: *object, name: lg_claim}
  hooks:
    - name: lg_before
      object: lg_hooked
      events: [beforeInsert, beforeUpdate]
      body:
        language: js
        capabilities: [api.read, api.write]
        source: |
          const notes = ctx.api.object("lg_note");
          switch (ctx.input.name) {
            case "assign": ctx.input.amount = 7; ctx.input.stamp = "kept"; break;
            case "return": return {amount: 8};
            case "remove": delete ctx.input.amount; break;
            case "false": return false;
            case "nan": ctx.input.amount = 0 / 0; break;
            case "error": throw new Error("No");
            case "text": throw "No";
            case "status": throw Object.assign(new Error("Taken"), {status: 409, code: "MINE"});
            case "unknown": ctx.input.nothing = 1; break;
            case "fault": return null.x;
            case "data": ctx.input.seen = {data: typeof ctx.input.data}; break;
            case "context":
              ctx.input.seen = {event: ctx.event, object: ctx.object, was: ctx.previous?.amount ?? null,
                user: ctx.user.id, session: ctx.session.userId, dispatch: ctx.dispatch};
              break;
            case "api": {
              const made = await notes.insert({name: "by a hook", amount: 1});
              const changed = await notes.update({id: made.id, amount: 2});
              const where = {name: "by a hook"};
              ctx.input.seen = [changed.amount, await notes.count({where}), (await notes.find({where})).length,
                (await notes.findOne({where})).amount, await notes.update({amount: 3}, {where, multi: true}),
                await notes.delete({where: {id: made.id}}), await notes.findOne({where})];
              break;
            }
            case "missing": await notes.update({id: "none", amount: 1}); break;
            case "write, then refuse": await notes.insert({id: "orphan"}); throw new Error("No");
          }
    - name: lg_later
      object: lg_hooked
      events: [beforeInsert]
      priority: 200
      condition: record.name == "assign"
      body: {language: js, source: ctx.input.amount *= 2;}
    - name: lg_logged
      object: lg_hooked
      events: [beforeInsert]
      onError: log
      condition: record.name == "logged"
      body: {language: js, source: 'ctx.input.amount = 9; throw new Error("No");'}
  actions:
    - &action
      name: lg_echo
      label: Action
      objectName: lg_note
      type: script
      params: [{name: days, label: Days, type: number, required: true}]
      body: {language: js, source: 'return {input, id: ctx.recordId, name: ctx.record.name, user: ctx.user.id};'}
    - {<<: *action, name: lg_quiet, params: [], body: {language: js, source: 'return;'}}
    - {<<: *action, name: lg_null, params: [], body: {language: js, source: 'return null;'}}
    - {<<: *action, name: lg_throw, params: [], body: {language: js, source: 'throw new Error("No");'}}
    - {<<: *action, name: lg_hidden, params: [], visible: record.amount > 100, body: {language: js, source: 'return 1;'}}
    - {<<: *action, name: lg_guarded, params: [], requiredPermissions: [manage_users]}
    - {name: lg_set, label: Set, objectName: lg_note, operation: update, patch: {amount: 6}, undoable: true}
    - {name: lg_start, label: Start, objectName: lg_note, type: flow, target: lg_about}
    - {name: lg_link, label: Link, objectName: lg_note, type: url, target: /home}
  flows:
    - &flow
      name: lg_sum
      label: Flow
      type: autolaunched
      status: active
      successMessage: Done
      variables:
        - {name: n, type: number, isInput: true}
        - {name: out, type: object, isOutput: true}
      nodes:
        - {id: start, type: start, label: Start, config: {condition: n > 0}}
        - id: a
          type: assignment
          label: A
          config: {assignments: {out: {twice: '{n * 2}', text: 'n is {n}{none}', user: '{$User.Id}', flow: '{$flowName}'}}}
      edges: [{id: e, source: start, target: a}]
    - <<: *flow
      name: lg_about
      variables: [{name: recordId, type: text, isInput: true}, {name: out, type: object, isOutput: true}]
      nodes:
        - &start {id: start, type: start, label: Start}
        - {id: a, type: assignment, label: A, config: {assignments: {out: {id: '{recordId}', name: '{record.name}'}}}}
    - <<: *flow
      name: lg_branch
      nodes:
        - *start
        - {id: a, type: decision, label: A}
        - {id: big, type: assignment, label: Big, config: {assignments: {out: big}}}
        - {id: small, type: assignment, label: Small, config: {assignments: {out: small}}}
      edges:
        - {id: e, source: start, target: a}
        - {id: f, source: a, target: big, condition: n > 5}
        - {id: g, source: a, target: small, isDefault: true}
    - <<: *flow
      name: lg_fail
      errorMessage: Sorry
      nodes:
        - *start
        - &refused {id: a, type: create_record, label: A, config: {objectName: lg_hooked, fields: {name: error}}}
    - <<: *flow
      name: lg_fault
      nodes: [*start, *refused, {id: b, type: assignment, label: B, config: {assignments: {out: '{$error.nodeId}'}}}]
      edges: [{id: e, source: start, target: a}, {id: f, source: a, target: b, type: fault}]
    - <<: *flow
      name: lg_call
      nodes:
        - *start
        - {id: a, type: subflow, label: A, config: {flowName: lg_branch, input: {n: '{n}'}, outputVariable: out}}
    - <<: *flow
      name: lg_ask
      type: screen
      nodes:
        - *start
        - {id: a, type: screen, label: A, config: {title: Ask, fields: [{name: out, label: Out, type: text, required: true}]}}
    - <<: *flow
      name: lg_wait
      nodes: [*start, {id: a, type: wait, label: A, waitEventConfig: {eventType: timer, timerDuration: P1D}}]
    - <<: *flow
      name: lg_tell
      nodes:
        - *start
        - id: a
          type: notify
          label: A
          config: {recipients: '{$User.Id}', title: 'Hello {n}', message: Text, topic: greeting, sourceObject: lg_note, sourceId: n1}
    - <<: *flow
      name: lg_approve
      type: record_change
      nodes:
        - {<<: *start, config: {objectName: lg_claim, triggerType: record-after-create}}
        - {id: a, type: approval, label: A, config: {approvers: [{type: field, value: name}], approvalStatusField: stamp}}

setup:
  - [POST, /data/lg_note, {id: n1, name: First, amount: 1}]

cases:
  a hook assigns, and a later one goes on: [{do: [POST, /data/lg_hooked, {name: assign, stamp: sent}], shows: &values [record.amount, record.stamp, record.seen]}]
  a hook returns values: [{do: [POST, /data/lg_hooked, {name: return}], shows: *values}]
  a hook deletes a key: [{do: [POST, /data/lg_hooked, {name: remove, amount: 1}], shows: *values}]
  a hook returns false: [{do: [POST, /data/lg_hooked, {name: 'false'}], shows: *values}]
  a hook assigns NaN: [{do: [POST, /data/lg_hooked, {name: nan, amount: 1}], shows: *values}]
  a hook's failure is only logged: [{do: [POST, /data/lg_hooked, {name: logged}], shows: *values}]
  a hook throws an error: [{do: [POST, /data/lg_hooked, {name: error}], shows: [error, object]}]
  a hook throws text: [{do: [POST, /data/lg_hooked, {name: text}], shows: [error, object]}]
  a hook throws a status: [{do: [POST, /data/lg_hooked, {name: status}], shows: [error, code, declaredCode]}]
  a hook sets an unknown field: [{do: [POST, /data/lg_hooked, {name: unknown}], shows: [code]}]
  a hook has a fault: [{do: [POST, /data/lg_hooked, {name: fault}], shows: [code]}]
  a hook reads input.data: [{do: [POST, /data/lg_hooked, {name: data}], shows: [record.seen]}]
  a hook's context on an insert: [{do: [POST, /data/lg_hooked, {name: context}], shows: *values}]
  a hook's context on an update:
    - {do: [POST, /data/lg_hooked, {id: h1, amount: 4}]}
    - {do: [PATCH, /data/lg_hooked/h1, {name: context}], shows: *values}
  a hook calls the api: [{do: [POST, /data/lg_hooked, {name: api}], shows: *values}]
  a hook updates a missing record: [{do: [POST, /data/lg_hooked, {name: missing}], shows: [code]}]
  a hook writes, and then refuses:
    - {do: [POST, /data/lg_hooked, {name: 'write, then refuse'}]}
    - {do: [GET, /data/lg_note/orphan]}

  an action's context: [{do: [POST, /actions/lg_note/lg_echo/n1, {params: {days: 2}}], shows: [input, id, name, user]}]
  an action lacks a param: [{do: [POST, /actions/lg_note/lg_echo/n1, {}], shows: &code [error.code]}]
  an action gets text for a number: [{do: [POST, /actions/lg_note/lg_echo/n1, {params: {days: '2'}}], shows: *code}]
  an action gets an unknown param: [{do: [POST, /actions/lg_note/lg_echo/n1, {params: {days: 2, x: 1}}], shows: *code}]
  an action on a missing record: [{do: [POST, /actions/lg_note/lg_echo/none, {params: {days: 2}}], shows: *code}]
  an action returns nothing: [{do: [POST, /actions/lg_note/lg_quiet/n1, {}], shows: ['']}]
  an action returns null: [{do: [POST, /actions/lg_note/lg_null/n1, {}], shows: ['']}]
  an action throws: [{do: [POST, /actions/lg_note/lg_throw/n1, {}], shows: [error.code, error.message]}]
  an action is not visible: [{do: [POST, /actions/lg_note/lg_hidden/n1, {}], shows: *code}]
  an action needs a capability: [{do: [POST, /actions/lg_note/lg_guarded/n1, {}], member: true, shows: *code}]
  an action is the client's: [{do: [POST, /actions/lg_note/lg_link/n1, {}], shows: *code}]
  an unknown action: [{do: [POST, /actions/lg_note/none/n1, {}], shows: *code}]
  an action updates: [{do: [POST, /actions/lg_note/lg_set/n1, {}], shows: [operation, object, id, record.amount, undo]}]
  an action starts a flow: [{do: [POST, /actions/lg_note/lg_start/n1, {}], shows: &result [success, output, successMessage]}]
  an action is switched off:
    - {do: [POST, /actions/_activation/lg_note/lg_throw, {enabled: false}]}
    - {do: [POST, /actions/lg_note/lg_throw/n1, {}], shows: *code}

  a flow's templates: [{do: [POST, /automation/lg_sum/trigger, {params: {n: 2}}], shows: *result}]
  a flow's flat inputs: [{do: [POST, /automation/trigger/lg_sum, {n: 3}], shows: *result}]
  a finished run's status: [{do: [POST, /automation/lg_sum/trigger, {n: 2}], shows: [status]}]
  a flow's condition is false: [{do: [POST, /automation/lg_sum/trigger, {n: 0}], shows: [success, output]}]
  an unknown flow: [{do: [POST, /automation/none/trigger, {}], shows: *code}]
  a conditional edge: [{do: [POST, /automation/lg_branch/trigger, {n: 9}], shows: [output, summary.skipped, summary.gates]}]
  a default edge: [{do: [POST, /automation/lg_branch/trigger, {n: 1}], shows: [output, summary.skipped, summary.gates]}]
  a condition on an unbound variable: [{do: [POST, /automation/lg_branch/trigger, {}], shows: *code}]
  a failed step: [{do: [POST, /automation/lg_fail/trigger, {}], shows: [error.code, error.details.errorMessage, error.details.summary.failed]}]
  a fault edge: [{do: [POST, /automation/lg_fault/trigger, {}], shows: *result}]
  a subflow: [{do: [POST, /automation/lg_call/trigger, {n: 9}], shows: *result}]
  a screen: [&ask {do: [POST, /automation/lg_ask/trigger, {}], keep: {run: runId}, shows: [status, screen]}]
  a screen is read again: [*ask, {do: [GET, /automation/lg_ask/runs/<run>/screen], shows: [screen]}]
  a screen is answered: [*ask, &answer {do: [POST, /automation/lg_ask/runs/<run>/resume, {inputs: {out: x}}], shows: *result}]
  a screen is answered twice: [*ask, *answer, {<<: *answer, shows: *code}]
  a screen lacks an answer: [*ask, {do: [POST, /automation/lg_ask/runs/<run>/resume, {}], shows: *code}]
  a screen gets an unknown answer: [*ask, {do: [POST, /automation/lg_ask/runs/<run>/resume, {inputs: {out: x, y: 1}}], shows: *code}]
  a screen is answered by someone else: [*ask, {<<: *answer, member: true, shows: *code}]
  a run's log:
    - *ask
    - *answer
    - {do: [GET, /automation/lg_ask/runs/<run>], shows: [flowName, flowVersion, status, trigger.type, trigger.userId, output, steps.*.nodeId, steps.*.status]}
  a failed run is listed: [{do: [GET, '/automation/lg_fail/runs?status=failed'], shows: [runs.*.status, runs.0.steps.*.status, runs.0.steps.1.error.code, hasMore]}]
  a wait: [&wait {do: [POST, /automation/lg_wait/trigger, {}], keep: {run: runId}, shows: [status]}]
  a run is cancelled: [*wait, &cancel {do: [POST, /automation/lg_wait/runs/<run>/cancel, {}], shows: [cancelled]}]
  a cancelled run's log: [*wait, *cancel, {do: [GET, /automation/lg_wait/runs/<run>], shows: [status]}]
  an unknown run: [{do: [GET, /automation/lg_wait/runs/none], shows: *code}]

  a notification:
    - {do: [POST, /automation/lg_tell/trigger, {n: 1}]}
    - do: [GET, '/notifications?type=greeting']
      until: notifications.0
      keep: {told: notifications.0.id}
      shows: [unreadCount, notifications.0.type, notifications.0.title, notifications.0.body, notifications.0.read, notifications.0.actionUrl]
  a notification is read: [{do: [POST, /notifications/read, {ids: [<told>]}], shows: [success, readCount]}]

  a request for approval:
    - &claim {do: [POST, /data/lg_claim, {name: MEMBER_ID, amount: 5}], keep: {claim: id}}
    - &request
      do: [GET, '/approvals/requests?recordId=<claim>']
      until: data.0
      keep: {request: data.0.id}
      shows: [data.0.process_name, data.0.object_name, data.0.submitter_id, data.0.status, data.0.pending_approvers, data.0.payload.amount, data.0.flow_node_id, data.0.viewer.can_act]
  a locked record: [*claim, *request, {do: [PATCH, /data/lg_claim/<claim>, {amount: 6}], member: true, shows: [code]}]
  an approval: [*claim, *request, &approve {do: [POST, /approvals/requests/<request>/approve, {comment: Fine}], member: true, shows: &decided [request.status, finalized, decision, resumed]}]
  a rejection: [*claim, *request, {do: [POST, /approvals/requests/<request>/reject, {}], member: true, shows: *decided}]
  a recall: [*claim, *request, {do: [POST, /approvals/requests/<request>/recall, {}], shows: [request.status, resumed]}]
  a recall by an approver: [*claim, *request, {do: [POST, /approvals/requests/<request>/recall, {}], member: true, shows: [code]}]
  a second decision: [*claim, *request, *approve, {<<: *approve, shows: [code]}]
  an approved record: [*claim, *request, *approve, {do: [GET, /data/lg_claim/<claim>], shows: [record.stamp]}]
  a request's history: [*claim, *request, *approve, {do: [GET, /approvals/requests/<request>/actions], shows: [data.*.action, data.*.actor_id, data.1.comment]}]
  an unknown request: [{do: [GET, /approvals/requests/none], shows: [code]}]
