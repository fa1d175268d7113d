variable "project" {
  type = string
}

variable "region" {
  description = "Must have L4 GPUs for both Dataflow and Cloud Run."
  type        = string
  default     = "us-central1"
}

variable "alert_email" {
  description = "The address that is notified of a failed refresh."
  type        = string
}

variable "image_tag" {
  description = "The tag that both images were pushed with."
  type        = string
}

variable "schedule" {
  description = "When the refresh starts, in cron's notation and UTC."
  type        = string
  default     = "0 2 * * *"
}

variable "worker_device" {
  description = "The device of Dataflow's workers: cuda or cpu."
  type        = string
  default     = "cuda"
  validation {
    condition     = contains(["cuda", "cpu"], var.worker_device)
    error_message = "Choose cuda or cpu."
  }
}

variable "max_workers" {
  description = "The maximum number of workers in one Dataflow job. With cuda, it must fit the project's L4 quota."
  type        = number
  default     = 4
}
