"""The stated limits. Input past one of them is refused with a message that states it."""

from typing import Final

BODY_BYTES: Final = 32 * 1024 * 1024
ANONYMOUS_BODY_BYTES: Final = 64 * 1024
URL_BYTES: Final = 65_534
HEADER_BYTES: Final = 128 * 1024
HEADERS: Final = 100
ARRIVAL_SECONDS: Final = 30
"""For a request's head, and again for its body."""
BODY_QUEUE_SECONDS: Final = 120
"""For which a large body may wait for room."""
MINIMUM_BYTES_PER_SECOND: Final = 16 * 1024
"""Of an upload, and of the reading of an answer over HTTP."""
WORKERS: Final = 64
"""The processes of one `tenon serve`."""
CONNECTIONS: Final = 8_192
"""To one port. One source may have half."""
ARRIVING_BYTES: Final = 128 * 1024 * 1024
PARSED_BYTES: Final = 192 * 1024 * 1024
CONNECTION_BUFFER_BYTES: Final = 96 * 1024 * 1024
UNSENT_BYTES: Final = 192 * 1024 * 1024
"""All four per process: large bodies as sent and as parsed, what slow HTTP clients hold, and large gRPC answers."""
OPEN_UPLOADS: Final = 64
"""Per process."""
UPLOAD_BYTES: Final = 256 * 1024 * 1024
UPLOAD_MESSAGE_BYTES: Final = 2 * 1024 * 1024
UPLOAD_PAUSE_SECONDS: Final = 30
UPLOAD_SECONDS: Final = 3_600
FILE_BYTES: Final = 100 * 1024 * 1024
FILE_NAME_LENGTH: Final = 255
UNHELD_FILE_HOURS: Final = 24
"""For which an upload waits to be completed, and then for a record to hold it."""
DOWNLOAD_LINK_SECONDS: Final = 300
BUCKET_RETENTION_DAYS: Final = 35
"""For which a bucket keeps the bytes of a collected file, since a backup may name them."""
IMPORT_ROWS: Final = 2_000_000
IMPORT_COLUMNS: Final = 1_000
IMPORT_HEADING_LENGTH: Final = 200
IMPORT_ROW_BYTES: Final = 1024 * 1024
IMPORT_UNZIPPED_BYTES: Final = 1024 * 1024 * 1024
IMPORT_ZIP_RATIO: Final = 200
IMPORT_SHARED_TEXT_BYTES: Final = 64 * 1024 * 1024
"""Of a workbook's distinct texts, which are held while it is read."""
IMPORT_LINKED_BYTES: Final = 64 * 1024 * 1024
"""Of the rows that lookups in the same file name, which are held while it is put in order."""
IMPORT_UNDO_ROWS: Final = 5_000
IMPORT_UNDO_BYTES: Final = 16 * 1024 * 1024
IMPORT_FAILURES: Final = 10_000
"""An import stops once this many of its rows have failed."""
UNFINISHED_JOBS: Final = 10
FINISHED_JOBS: Final = 100
"""Both for each organization. Beyond the second, the oldest are forgotten."""
JOB_RETENTION_DAYS: Final = 7
RUN_BYTES: Final = 8 * 1024 * 1024
"""Of one run's variables and log, as JSON."""
RUN_STEPS: Final = 1_000_000
NODE_ENTRIES: Final = 100
"""Into one node, outside a loop node or for one of its items."""
LOOP_ITEMS: Final = 100_000
MAP_ITEMS: Final = 10_000
FLOW_RETRIES: Final = 10
LOGGED_STEPS: Final = 200
LISTED_READS: Final = 500
"""Records of one object that a run keeps track of. Past that, only the operator is shown its values."""
FINISHED_RUNS: Final = 1_000
"""Kept for each organization, flow and status."""
RUN_DAYS: Final = 30
STORED_RUN_BYTES: Final = 1024**3
"""Of all of one organization's runs."""
OUTBOUND_SECONDS: Final = 30
"""For one outgoing request or mail, unless it asks for another time."""
LONGEST_OUTBOUND_SECONDS: Final = 300
OUTBOUND_REDIRECTS: Final = 5
OUTBOUND_RESPONSE_BYTES: Final = 1024 * 1024
DELIVERY_BYTES: Final = 4 * 1024 * 1024
"""Of a delivery's body."""
WAITING_DELIVERY_BYTES: Final = 256 * 1024 * 1024
"""Of one organization's deliveries that have not arrived. Past it, the oldest are given up."""
FINISHED_DELIVERIES: Final = 10_000
DELIVERY_DAYS: Final = 30
"""An organization keeps so many finished deliveries, for so long."""
NOTIFICATION_BYTES: Final = 64 * 1024
NOTIFICATION_RECORDS: Final = 100
"""That one notification quotes."""
RECIPIENTS: Final = 10_000
INBOX_NOTIFICATIONS: Final = 1_000
NOTIFICATION_DAYS: Final = 90
STORED_NOTIFICATION_BYTES: Final = 256 * 1024 * 1024
"""Of one organization's. Past it, the oldest go."""
APPROVERS: Final = 200
APPROVAL_ACTIONS: Final = 200
"""On one request. Past it, the request can only be decided, recalled or resubmitted."""
APPROVAL_COMMENT_LENGTH: Final = 4_000
REMINDER_HOURS: Final = 4
STORED_APPROVAL_BYTES: Final = 1024**3
"""Of one organization's requests. Past it, the oldest of those that have ended go."""
WEBHOOKS: Final = 100
"""That one organization subscribes."""
NESTING: Final = 64
JSON_VALUES: Final = 1_000_000
"""In one request or file. A value of two bytes takes hundreds once it is parsed and checked."""
NAME_LENGTH: Final = 63
"""Of an object or a field."""
KEY_LENGTH: Final = 255
"""Of any other item's name and of a package id, which must fit an index entry."""
FIELDS_PER_OBJECT: Final = 300
"""What a PostgreSQL row holds when every value has moved out of line."""
ANSWER_BYTES: Final = 32 * 1024 * 1024
RECORD_BYTES: Final = 32 * 1024 * 1024
"""Of a record's stored values as JSON. No update makes one grow past it."""
PAGE_SIZE: Final = 1_000
BATCH_SIZE: Final = 10_000
EVENT_DAYS: Final = 30
"""For which an event is kept, unless its object tracks history."""
EVENT_PAGE_BYTES: Final = 3 * 1024 * 1024
"""Of one page of events, and so of one event: less than a gRPC client takes by default."""
LISTED_ISSUES: Final = 200
"""An error travels in a gRPC trailer, so it lists this many problems and counts the rest."""
DESCRIBED_ISSUES: Final = 2_000
"""The search for problems stops here, since each takes a kilobyte to describe."""
ITEM_VALUES: Final = 100_000
"""JSON values in one item whose every part is checked, and the names that any item refers to."""
ITEMS_PER_ARTIFACT: Final = 50_000
PACKAGES: Final = 1_000
"""In one artifact, and among one package's dependencies."""
SECRETS_PER_ITEM: Final = 1_000
TEXT_LENGTH: Final = 16 * 1024
"""Of a request's field that is plain text rather than a JSON document."""
CALLS_IN_FLIGHT: Final = 768
"""Per process, running or waiting."""
QUEUED_WRITERS: Final = 32
"""Writes to the environment, running or waiting: of one organization, in one process."""
QUERY_SECONDS: Final = 10
"""For which one query of an organization may run, where organizations share the environment."""
SLOW_READ_SECONDS: Final = 0.1
"""After which a query needs one of its organization's seats for slow reads."""
CONTESTED_READ_SECONDS: Final = 1
"""After which a read may be stopped, if all seats are taken and someone who has none waits."""
OPEN_STREAMS: Final = 8_192
"""Per process."""
EXPRESSION_LENGTH: Final = 10_000
"""In characters, of an expression that Tenon evaluates."""
FIELDS_PER_INDEX: Final = 8
INDEXES_PER_OBJECT: Final = 64
"""Of those that an object and its extensions declare."""
INDEXED_BYTES: Final = 2_000
"""What a PostgreSQL index entry holds. The fields of one index share it equally."""
ID_BYTES: Final = INDEXED_BYTES // FIELDS_PER_INDEX
"""Of a record id or an option's value, so that either fits any index."""
JSON_SCHEMA_SIZE: Final = 10_000
"""Values in a rule's JSON schema, once each `$ref` is written out."""
REGEX_SIZE: Final = 100_000
"""Parts of a regular expression, once each repetition's least count is written out."""
BACKTRACKING_REGEX_LENGTH: Final = 10_000
"""In characters, of a regular expression that does not run in linear time."""
BACKTRACKING_SECONDS: Final = 0.1
"""Of processor time, for all such matches of one rule or expression."""
RECURSION_SECONDS: Final = 1.0
"""Of processor time, for checking one value against a JSON schema that refers to itself."""
COLUMNS_PER_TABLE: Final = 1_500
"""Over a table's whole life: PostgreSQL allows 1,600, and counts those that were dropped."""
HASHES_PER_CHANGE: Final = 100
"""Values that turning a field into a password may hash, since each takes about 160 ms."""
RESOLUTION_STEPS: Final = 3_000_000
"""Comparisons of a version with a range, in choosing the versions for one install."""
REQUEST_ID_LENGTH: Final = 255
REQUEST_ID_HOURS: Final = 24
"""For so long, a repeated write gets its first answer."""
STORED_ANSWER_BYTES: Final = 1024 * 1024
"""Of the record values or documents that are kept with a request id."""
PASSWORD_LENGTHS: Final = (8, 128)
AUDITED_FAILURES: Final = 10_000
"""The audit log keeps this many failed sign-ins."""
DAILY_AUDIT_ENTRIES: Final = 10_000
"""Past this many in 24 hours, a user other than an operator is refused the changes that can be repeated at will."""
FOUNDED_ORGANIZATIONS: Final = 10
"""By one user, unless OS_ORG_LIMIT says otherwise."""
SPONSORED_FOUNDERS: Final = 10
"""An account and all that descend from it by invitation may together found as much as this many users."""
STORAGE_QUOTA_BYTES: Final = 1024**3
"""Of an organization that a user founds."""
HISTORY_QUOTAS: Final = 10
"""An organization's events and kept answers may take this many times its storage quota."""
LEAST_HISTORY_BYTES: Final = 64 * 1024**2
"""What they may take however small the quota is."""
OPEN_INVITATIONS: Final = 1_000
"""Made within one invitation's lifetime, by an organization that has a quota."""
INVITED_GRANTS: Final = 50
SERVICE_ACCOUNTS: Final = 100
"""Of one organization."""
MEMBERS: Final = 10_000
"""Of an organization that has a quota, and the accounts that sign up with its invitations."""
TEAMS: Final = 1_000
UNITS: Final = 1_000
"""Both of one organization."""
TEAMS_OF_A_MEMBER: Final = 100
PLACEMENTS: Final = 1_000
"""In one call."""
SHARES_OF_A_RECORD: Final = 100
SHARES: Final = 100_000
"""Of one object's records, in one organization."""
EXPLAINED_RECORDS: Final = 200
SESSIONS: Final = 1_000
"""Of one user. A further sign-in ends the oldest."""
FILTER_TESTS: Final = 500
"""Comparisons in one filter or row policy."""
FILTER_VALUES: Final = 10_000
"""In all the lists of one request's filters."""
PATTERN_LENGTH: Final = 1_000
"""In characters, of a `$like` pattern."""
SEARCH_WORDS: Final = 16
SEARCH_HITS: Final = 100
OBJECT_HITS: Final = 25
SEARCH_SECONDS: Final = 3.0
OBJECT_SEARCH_SECONDS: Final = 1.0
"""These four are of a search across objects: in all, and for one object."""
DATASET_ROWS: Final = 10_000
DATASET_TOTALS: Final = 8
OPEN_EXPORTS: Final = 32
"""Per process."""
QUERY_TERMS: Final = 32
"""Sort keys, groupings, aggregations or expanded fields: of each, in one query."""
LOOKUP_DEPTH: Final = 3
"""Lookups in one path, such as `customer.region.name`."""
QUERY_LOOKUPS: Final = 64
"""In all the paths of one query."""
FORMULA_EVALUATIONS: Final = 50_000
"""For one query, of the formulas that the database cannot compute."""
EXPAND_DEPTH: Final = 3
EXPANDED_RECORDS: Final = 50_000
"""In one answer, counting a record each time that it appears."""
CHAIN_LENGTH: Final = 4
"""Masters above a `controlled_by_parent` record, and summaries that read one another."""
CASCADE_DEPTH: Final = 10

LEAST_INTERVAL_MS: Final = 1_000
SWEEP_OFFSETS: Final = 100
ENDPOINT_MAPPINGS: Final = 500
INBOUND_HOOKS: Final = 1_200
"""In a minute, for one organization and flow, in one process."""
REFUSED_HOOKS: Final = 60
"""In a minute, from one source, in one process."""

SCRIPT_LENGTH: Final = 256 * 1024
"""Characters in the source of one body."""
SCRIPT_CPU_MS: Final = 30_000
SCRIPT_MEMORY_MB: Final = 256
"""The most that a body may ask for."""
NESTED_SCRIPTS_MEMORY_MB: Final = 288
"""Of a script together with those that wait for it."""
ALL_SCRIPTS_MEMORY_MB: Final = 384
"""Per process."""
SOLE_WRITER_CPU_MS: Final = 1_000
"""The most that a body gets while every other write waits for its transaction, as on SQLite."""
SOLE_WRITER_TOTAL_MS: Final = 2_000
"""Of CPU for such a body together with its calls."""
SOLE_WRITER_HOOKS_MS: Final = 5_000
"""Of CPU for such a transaction, from its first hook to the start of its last."""
SCRIPT_SECONDS: Final = 30
"""For which any script may run, its calls included."""
SCRIPT_LOG_LINES: Final = 100
"""Of one run."""
HOOK_CPU_MS: Final = 250
HOOK_SECONDS: Final = 5
"""Both of one attempt, unless the hook states its own."""
HOOK_RETRIES: Final = 10
WAITING_HOOKS: Final = 100_000
WAITING_HOOK_BYTES: Final = 256 * 1024 * 1024
"""Both of one organization's `async` hooks."""

COMMENT_LENGTH: Final = 100_000
COMMENT_MENTIONS: Final = 200
COMMENT_REACTIONS: Final = 50
"""Different signs on one comment."""
PREFERENCES: Final = 100
"""Of one user in one organization."""
PREFERENCE_LENGTH: Final = 64 * 1024
VIEW_ROWS: Final = 5_000
"""The events, notifications or approval requests that one query of a view reads, within EVENT_PAGE_BYTES."""
DIRECTORY_ROWS: Final = 100_000
"""The users or units that one query may filter or sort."""
