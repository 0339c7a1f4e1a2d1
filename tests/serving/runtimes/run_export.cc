// Runs a SavedModel as TensorFlow Serving does: LoadSavedModel, no Python, XLA turned off.
//
//   run_export EXPORT CALLS ANSWERS [OP_LIBRARY]...
//
// CALLS and ANSWERS are binary AttrValue messages. Each `list.func` entry holds a signature's
// name and its named tensors.

#include <cstdlib>
#include <iostream>
#include <string>
#include <utility>
#include <vector>

#include "tensorflow/c/c_api.h"
#include "tensorflow/cc/saved_model/loader.h"
#include "tensorflow/core/framework/attr_value.pb.h"
#include "tensorflow/core/platform/env.h"

namespace tensorflow {
void DisableXlaCompilation();  // The wheel has the symbol, without a usable header.
}

namespace tf = tensorflow;

static void Require(bool condition, const std::string& problem) {
  if (condition) return;
  std::cerr << problem << std::endl;
  std::_Exit(1);
}

static void Require(const absl::Status& status) { Require(status.ok(), status.ToString()); }

static void Answer(const tf::SavedModelBundle& model, const tf::NameAttrList& call,
                   tf::NameAttrList* answer) {
  const tf::SignatureDef& signature = model.GetSignatures().at(call.name());
  std::vector<std::pair<std::string, tf::Tensor>> feeds;
  for (const auto& [key, value] : call.attr()) {
    feeds.emplace_back(signature.inputs().at(key).name(), tf::Tensor());
    Require(feeds.back().second.FromProto(value.tensor()), "bad input " + key);
  }
  std::vector<std::string> keys, fetches;
  for (const auto& [key, info] : signature.outputs()) {
    keys.push_back(key);
    fetches.push_back(info.name());
  }
  std::vector<tf::Tensor> outputs;
  Require(model.GetSession()->Run(feeds, fetches, {}, &outputs));
  answer->set_name(call.name());
  for (size_t i = 0; i < keys.size(); ++i) {
    outputs[i].AsProtoField((*answer->mutable_attr())[keys[i]].mutable_tensor());
  }
}

int main(int argc, char** argv) {
  Require(argc >= 4, "usage: run_export EXPORT CALLS ANSWERS [OP_LIBRARY]...");
  tf::DisableXlaCompilation();
  TF_Status* status = TF_NewStatus();
  for (int i = 4; i < argc; ++i) {
    TF_LoadLibrary(argv[i], status);
    Require(TF_GetCode(status) == TF_OK, TF_Message(status));
  }
  TF_DeleteStatus(status);

  tf::SavedModelBundle model;
  Require(tf::LoadSavedModel(tf::SessionOptions(), tf::RunOptions(), argv[1], {"serve"}, &model));
  tf::AttrValue calls, answers;
  Require(tf::ReadBinaryProto(tf::Env::Default(), argv[2], &calls));
  for (const tf::NameAttrList& call : calls.list().func()) {
    Answer(model, call, answers.mutable_list()->add_func());
  }
  Require(tf::WriteBinaryProto(tf::Env::Default(), argv[3], answers));
}
