resource "google_service_account" "role" {
  for_each = {
    scheduler = "Starts the nightly job"
    launcher  = "The nightly job, which starts Dataflow's jobs and the trainer's"
    worker    = "Dataflow's workers"
    trainer   = "The trainer's job"
  }
  account_id   = "rolecast-${each.key}"
  display_name = each.value

  depends_on = [google_project_service.api]
}

locals {
  member = { for name, account in google_service_account.role : name => account.member }
  # The directories that each account may write. None can replace or delete the corpora or the recipe.
  writes = {
    launcher = ["work/", "staging/"]
    worker   = ["work/", "staging/tmp/"]
    trainer  = ["work/"]
  }
}

# Listing cannot be restricted to a directory by a condition on object names.
resource "google_storage_bucket_iam_member" "read" {
  for_each = local.writes
  bucket   = google_storage_bucket.main.name
  role     = "roles/storage.objectViewer"
  member   = local.member[each.key]
}

resource "google_storage_bucket_iam_member" "write" {
  for_each = local.writes
  bucket   = google_storage_bucket.main.name
  role     = "roles/storage.objectUser"
  member   = local.member[each.key]
  condition {
    title = "own-folders"
    expression = join(" || ", [
      for prefix in each.value : "resource.name.startsWith('projects/_/buckets/${google_storage_bucket.main.name}/objects/${prefix}')"
    ])
  }
}

# The subset of roles/dataflow.admin that launching needs. The full role grants access to every bucket in the project.
resource "google_project_iam_custom_role" "launch" {
  role_id = "rolecastLaunch"
  title   = "Launch rolecast's Dataflow jobs"
  permissions = [
    "compute.machineTypes.get", "compute.projects.get", "compute.regions.list", "compute.zones.list",
    "dataflow.jobs.cancel", "dataflow.jobs.create", "dataflow.jobs.get", "dataflow.jobs.list", "dataflow.jobs.updateContents",
    "dataflow.messages.list", "dataflow.metrics.get", "resourcemanager.projects.get",
  ]

  depends_on = [google_project_service.api]
}

resource "google_project_iam_member" "launch" {
  project = var.project
  role    = google_project_iam_custom_role.launch.name
  member  = local.member.launcher
}

resource "google_service_account_iam_member" "launch_as_worker" {
  service_account_id = google_service_account.role["worker"].name
  role               = "roles/iam.serviceAccountUser"
  member             = local.member.launcher
}

resource "google_cloud_run_v2_job_iam_member" "start_trainer" {
  for_each = toset(["roles/run.jobsExecutorWithOverrides", "roles/run.viewer"])
  name     = google_cloud_run_v2_job.trainer.name
  location = var.region
  role     = each.key
  member   = local.member.launcher
}

# Dataflow requires this role, which also reads and creates objects in any bucket of the project.
resource "google_project_iam_member" "work" {
  project = var.project
  role    = "roles/dataflow.worker"
  member  = local.member.worker
}

resource "google_artifact_registry_repository_iam_member" "pull" {
  repository = google_artifact_registry_repository.images.name
  location   = var.region
  role       = "roles/artifactregistry.reader"
  member     = local.member.worker
}

resource "google_cloud_run_v2_job_iam_member" "start_nightly" {
  name     = google_cloud_run_v2_job.nightly.name
  location = var.region
  role     = "roles/run.invoker"
  member   = local.member.scheduler
}
