"""Who may call what. Written apart from the protos' options, so that a wrong option fails the test."""

OK, SIGN_IN, CAPABILITY, WALL, OPERATOR_ONLY = "admitted", "401", "403: capability", "403: wall", "403: operator"

CALLERS = ("anonymous", "member", "admin", "holder", "holder's key", "removed holder", "operator", "system", "acting")
"""`admin` is a stock organization admin. `holder` has `manage_metadata` and nothing else, in one organization.
`acting` is automation, with system rights and the operator as its user.
"""


def _row(*verdicts, acting=SIGN_IN):
    return dict(zip(CALLERS, (*verdicts, acting), strict=True))


ANYONE = _row(OK, OK, OK, OK, OK, OK, OK, OK)
SIGNED_IN = _row(SIGN_IN, OK, OK, OK, OK, OK, OK, SIGN_IN)
DATA = SIGNED_IN | {"acting": OK}
AUTHORS = _row(SIGN_IN, CAPABILITY, OK, OK, OK, CAPABILITY, OK, SIGN_IN)
ADMINS = _row(SIGN_IN, CAPABILITY, OK, CAPABILITY, CAPABILITY, CAPABILITY, OK, SIGN_IN)
USER_MANAGERS = _row(SIGN_IN, CAPABILITY, CAPABILITY, CAPABILITY, CAPABILITY, CAPABILITY, OK, SIGN_IN)
WRITERS = _row(SIGN_IN, CAPABILITY, CAPABILITY, WALL, WALL, CAPABILITY, OK, SIGN_IN)
"""Under `single` there is no wall, and WALL means OK."""
OPERATOR = _row(SIGN_IN, *[OPERATOR_ONLY] * 5, OK, SIGN_IN)
OPERATOR_AND_PEERS = _row(SIGN_IN, *[OPERATOR_ONLY] * 5, OK, OK)
PEERS = _row(*[SIGN_IN] * 7, OK)
AUTOMATION = _row(*[SIGN_IN] * 8, acting=OK)

FORBIDDEN, DENIED = "FORBIDDEN", "PERMISSION_DENIED"

_GROUPS = [
    # identity
    (ANYONE, None, "GetConfig GetBootstrapStatus SignUp GetPermissions SignIn SignOut GetSession"),
    (SIGNED_IN, None, "UpdateUser ChangePassword ListSessions RevokeSession RevokeOtherSessions RevokeAllSessions"),
    (SIGNED_IN, None, "InviteMember ListInvitations AcceptInvitation RejectInvitation CancelInvitation"),
    (SIGNED_IN, None, "CreateKey ListKeys RevokeKey ListMembers GetActiveMember UpdateMemberRole RemoveMember"),
    (SIGNED_IN, None, "CreateOrganization ListOrganizations GetOrganization UpdateOrganization LeaveOrganization"),
    (SIGNED_IN, None, "SetActiveOrganization"),
    (SIGNED_IN, None, "ListTeams CreateTeam UpdateTeam RemoveTeam ListTeamMembers AddTeamMember RemoveTeamMember"),
    (SIGNED_IN, None, "ListUnits CreateUnit UpdateUnit RemoveUnit ListPlacements PlaceMembers"),
    (PEERS, None, "GetMemberGroups GetHierarchy FindRecipients"),
    (ADMINS, DENIED, "ListBindings GetBinding ListPermissionSets ListPositions"),
    (ADMINS, DENIED, "ListSetGrants GetSetGrant ListPositionGrants GetPositionGrant"),
    (USER_MANAGERS, DENIED, "CreateUser AddMember CreateBinding DeleteBinding"),
    (ADMINS, DENIED, "CreateSetGrant DeleteSetGrant CreatePositionGrant DeletePositionGrant"),
    (ADMINS, FORBIDDEN, "ListAuditEntries"),
    (OPERATOR, DENIED, "BanUser UnbanUser RemoveUser"),
    (SIGNED_IN, None, "CreateServiceAccount ListServiceAccounts CreateServiceKey DeleteServiceAccount"),
    (SIGNED_IN, None, "ListOrganizationKeys HandOverRecords"),
    (PEERS, None, "CheckGrants StartHandover"),
    (OPERATOR, DENIED, "SuspendOrganization DeleteOrganization ExportOrganization ImportOrganization"),
    (PEERS, None, "ExportPeople BeginPeopleImport RenewPeopleImport FinishPeopleImport AbandonPeopleImport"),
    (PEERS, None, "CountOrganizationRecords EraseOrganizationRecords CountOrganizationRuns EraseOrganizationRuns"),
    (PEERS, None, "FindSuspended"),
    (OPERATOR, DENIED, "ListAllUsers ListAllOrganizations SetStorageQuota"),
    (PEERS, None, "ListStorageQuotas ListTenants FindMembers"),
    (PEERS, None, "Resolve ResolveJobStarter RecordRefusal ListMemberIds FindNonMembers ListAccountProblems"),
    (ANYONE, None, "RequestPasswordReset ResetPassword GetInvitation VerifyTotp VerifyBackupCode"),
    (ANYONE, None, "BeginProviderSignIn BeginLoopbackSignIn FinishProviderSignIn RedeemLoopbackCode"),
    (SIGNED_IN, None, "SendVerificationEmail ChangeEmail VerifyEmail ListOwnInvitations SetInitialPassword"),
    (SIGNED_IN, None, "EnableTwoFactor GenerateBackupCodes DisableTwoFactor"),
    (SIGNED_IN, None, "BeginProviderLink ListSignInMethods UnlinkProvider"),
    (OPERATOR, DENIED, "RemoveTwoFactor"),
    # metadata
    (
        SIGNED_IN,
        None,
        "ListTypes ItemService.ListItems ItemService.GetItem GetPublishedItem ItemService.ListReferences",
    ),
    (SIGNED_IN, None, "ListFlows GetFlow GetStatus ListInstalled GetLayers AuditItem"),
    (AUTHORS, FORBIDDEN, "ListDrafts ListVersions DiffItem GetDiagnostics"),
    (ADMINS, DENIED, "ListChanges Watch ListPackages GetPackage ExportPackage ListCommits"),
    (WRITERS, FORBIDDEN, "SaveItem DeleteItem PublishItem RollbackItem ToggleItem MigrateStored ListRetired Purge"),
    (WRITERS, FORBIDDEN, "InstallArtifacts UninstallPackage Reseed RehearseInstall"),
    (WRITERS, DENIED, "CreatePackage ApplyPackage UpdatePackage EnablePackage DisablePackage DeletePackage"),
    (WRITERS, DENIED, "PublishDrafts DiscardDrafts RevertPackage RevertCommit RollbackPackage DuplicatePackage"),
    (WRITERS, DENIED, "AdoptOrphans CreateFlow UpdateFlow DeleteFlow CloneFlow ToggleFlow"),
    (PEERS, None, "Head CheckKey ListPurges Snapshot ReadFeed ReadPast SealArtifact"),
    # automation
    (SIGNED_IN, None, "TriggerFlow ResumeRun RetryRun CancelRun GetScreen GetRun ListRuns"),
    (SIGNED_IN, None, "RunSchedule GetInboundHook"),
    (ANYONE, None, "ReceiveHook CallEndpoint"),
    (SIGNED_IN, None, "ListNodeTypes ListConnectors"),
    (PEERS, None, "NotifyMentioned DeleteMentions ForgetUsers ListNames"),
    (ANYONE, None, "ListLocales GetTranslations GetLocalization"),
    (SIGNED_IN, None, "GetFieldLabels"),
    (SIGNED_IN, None, "ListNotifications MarkNotificationsRead MarkAllNotificationsRead"),
    (SIGNED_IN, None, "ListApprovals GetApproval ListApprovalActions Approve Reject Recall Revise Resubmit Reassign"),
    (SIGNED_IN, None, "Remind AskForInfo CommentOnApproval"),
    # registry
    (OPERATOR_AND_PEERS, FORBIDDEN, "GetObjectOwner GetPackageClosure GetObject GetRights Check Diagnose"),
    (OPERATOR_AND_PEERS, FORBIDDEN, "RegistryService.GetItem RegistryService.ListItems RegistryService.ListReferences"),
    # marketplace
    (SIGNED_IN, None, "ListInstalls SearchCatalog GetListing"),
    (WRITERS, FORBIDDEN, "Install Uninstall ReseedSampleData PublishArtifact YankRelease"),
    (WRITERS, DENIED, "PublishPackage ExportForRelease"),
    # records, where object permissions then decide
    (DATA, None, "GetRecord ListRecords QueryRecords CreateRecord UpdateRecord DeleteRecord"),
    (SIGNED_IN, None, "ExportRecords QueryDataset QueryCube ListCubes SearchRecords DescribeObjects"),
    (DATA, None, "CreateMany RunBatch UpdateMany DeleteMany RunTransaction"),
    (SIGNED_IN, None, "ListEvents WatchEvents"),
    (DATA, None, "ListRecordHistory"),
    (PEERS, None, "AwaitTriggers"),
    (AUTOMATION, None, "ListTriggers ShowTriggers LockRecord UnlockRecord"),
    (SIGNED_IN, None, "RunAction PrepareFlowAction RunFlowAction"),
    (WRITERS, DENIED, "ToggleAction"),
    (AUTOMATION, None, "RunScript"),
    (SIGNED_IN, None, "UploadFile BeginUpload CompleteUpload GetFile DownloadFile GetDownloadLink DeleteFile"),
    (SIGNED_IN, None, "BeginChunkedUpload UploadPart GetUploadProgress CompleteChunkedUpload"),
    (ANYONE, None, "PutContent DownloadByLink"),
    (SIGNED_IN, None, "ListShares GrantShare RevokeShare Explain"),
    (SIGNED_IN, None, "GetUsage"),
    (OPERATOR, DENIED, "ListUsage RecountUsage"),
    (SIGNED_IN, None, "GetJob ListJobs CancelJob"),
    (SIGNED_IN, None, "ImportRecords CreateImportJob UploadImport GetImportJob ListImportJobs GetImportResults"),
    (SIGNED_IN, None, "DownloadImportFailures CancelImportJob UndoImportJob"),
    # webhooks, where the handler asks for an admin
    (SIGNED_IN, None, "CreateWebhook ListWebhooks DeleteWebhook ListDeliveries GetDelivery Redeliver"),
    (SIGNED_IN, None, "ReplaceWebhook"),
    (PEERS, None, "ListWebhookPackages GetFlowCredentials"),
]

VERDICTS = {name: (row, code) for row, code, names in _GROUPS for name in names.split()}
"""By the RPC's name, with its service's where two share a name: the verdicts, and the reason of a 403."""
