pragma ComponentBehavior: Bound
import QtQuick
import QtQuick.Layouts
import ".."
import "../controls"
import "../pages/welcome"

Sheet {
    id: dialog

    readonly property string stage: view.moving ? "moving" : vm.paper.view.stage
    readonly property Step step: paper.item as Step
    readonly property var actions: ({ plan: qsTr("Make new words"), start: qsTr("Move now"), moving: view.finished ? "" : view.busy ? qsTr("Working") : qsTr("Go on") })

    width: 640
    title: step ? step.title : view.finished ? qsTr("Your fleet is under new words") : qsTr("Move to new words")
    action: step ? step.action : actions[stage] ?? ""
    ready: stage !== "plan" || view.text !== ""
    dismissal: view.finished ? qsTr("Done") : view.moving ? qsTr("Close") : qsTr("Cancel")
    onOpened: takeButton()
    onStageChanged: if (opened && stage !== "quiz") Qt.callLater(stage === "start" && !view.byKeyring ? passphrase.take : takeButton)
    onSubmitted: step ? step.submitted() : stage === "plan" ? vm.reviewed() : stage === "start" ? vm.start(passphrase.text) : vm.resume()

    beside: [
        ActionButton {
            visible: !dialog.view.moving && dialog.stage !== "plan" && !dialog.view.busy
            text: qsTr("Back")
            onClicked: dialog.vm.paper.back()
        },
        ActionButton {
            visible: dialog.view.running
            text: qsTr("Pause")
            onClicked: dialog.vm.pause()
        },
        ActionButton {
            visible: dialog.view.canGiveUp && !dialog.view.busy
            text: qsTr("Give up what failed")
            tone: "danger"
            onClicked: dialog.vm.giveUp()
        },
        ActionButton {
            visible: dialog.view.finished && !dialog.view.busy
            text: qsTr("Move again")
            onClicked: dialog.vm.again()
        }
    ]

    Paragraph {
        visible: dialog.stage === "plan"
        text: dialog.view.text
    }
    ColumnLayout {
        visible: (dialog.stage === "plan" || dialog.view.finished) && dialog.view.leftovers.length > 0
        spacing: Theme.m

        Caption {
            text: qsTr("Left for you to do")
        }
        Entries {
            items: dialog.view.leftovers
            ours: true
        }
    }
    Loader {
        id: paper
        Layout.fillWidth: true
        visible: status === Loader.Ready
        sourceComponent: dialog.stage === "words" ? wordsStep : dialog.stage === "quiz" ? quizStep : null
    }
    ColumnLayout {
        visible: dialog.stage === "start"
        enabled: !dialog.view.busy
        spacing: Theme.l

        Paragraph {
            text: qsTr("From here on Corral uses the new words. Keep the old paper too until it says that the move is done.")
        }
        Field {
            id: passphrase
            visible: !dialog.view.byKeyring
            label: qsTr("Passphrase")
            hint: qsTr("It stays the same, and seals the new words.")
            secret: true
            onSubmitted: dialog.submit()
        }
    }
    StepList {
        view: dialog.view
    }

    Component {
        id: wordsStep

        WordsStep {
            vm: dialog.vm.paper
            inSheet: true
        }
    }
    Component {
        id: quizStep

        QuizStep {
            vm: dialog.vm.paper
            inSheet: true
        }
    }
}
